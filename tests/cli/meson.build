# Each file is a test of its own, so that Meson runs them side by side.
cli_tests = [
  'test_align.py',
  'test_apply.py',
  'test_cameras.py',
  'test_cluster.py',
  'test_composite.py',
  'test_crop.py',
  'test_cutouts.py',
  'test_docs.py',
  'test_exchange.py',
  'test_exports.py',
  'test_faces.py',
  'test_formats.py',
  'test_gpu.py',
  'test_gpu_clips.py',
  'test_guards.py',
  'test_hidden_faces.py',
  'test_id_photos.py',
  'test_import.py',
  'test_infer.py',
  'test_infer_onnx.py',
  'test_infer_tflite.py',
  'test_inputs.py',
  'test_install.py',
  'test_laws.py',
  'test_layers.py',
  'test_lists.py',
  'test_models.py',
  'test_outputs.py',
  'test_own_models.py',
  'test_people.py',
  'test_phone_photos.py',
  'test_piped_tars.py',
  'test_quality.py',
  'test_raw.py',
  'test_redact.py',
  'test_report.py',
  'test_resize.py',
  'test_resume.py',
  'test_review.py',
  'test_review_clips.py',
  'test_review_page.py',
  'test_segment.py',
  'test_stored_jobs.py',
  'test_streams.py',
  'test_tars.py',
  'test_tracks.py',
  'test_train.py',
  'test_training_sets.py',
  'test_usage.py',
  'test_video.py',
  'test_visibility.py',
  'test_xmp.py',
]
# These take a minute or more, and would leave a core idle if they came last.
longest = ['docs', 'faces', 'id_photos', 'laws', 'people', 'redact', 'tracks', 'video']

pytest = find_program(meson.project_source_root() / '.deps/venv/bin/pytest', 'pytest', 'pytest-3', required: false)
foreach file : cli_tests
  name = file.replace('test_', '').replace('.py', '')
  if not pytest.found()
    test(name, find_program('sh'), args: ['-c', 'echo pytest is not installed; exit 77'], suite: 'cli')
    continue
  endif
  test(
    name,
    pytest,
    args: ['-q', '--capture=sys', '-p', 'no:cacheprovider', files(file)],
    env: {'FACEMILL_PROGRAM': facemill.full_path(), 'FACEMILL_TAP': '1', 'PYTHONDONTWRITEBYTECODE': '1'},
    depends: facemill,
    priority: name in longest ? 1 : 0,
    protocol: 'tap',
    suite: 'cli',
    timeout: 1200,
  )
endforeach
