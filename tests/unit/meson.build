# dlib is only an oracle for the tests. Its pkg-config file names libraries that they do not need.
dlib = cpp.find_library('dlib', has_headers: 'dlib/revision.h', required: false)
dlib_dep = declare_dependency(
  dependencies: [dlib, cpp.find_library('blas', required: false), cpp.find_library('lapack', required: false)],
  compile_args: dlib.found() ? '-DFACEMILL_HAS_DLIB' : [],
)

test_folders = {
  'core': files('core/core_test.cpp', 'core/resources_test.cpp'),
  'cpu': files('cpu/resources_test.cpp'),
  'face': files(
    'face/alignment_test.cpp',
    'face/jobs_test.cpp',
    'face/models_test.cpp',
    'face/neighbours_test.cpp',
    'face/search_test.cpp',
    'face/tracking_test.cpp',
  ),
  'graph': files('graph/import_test.cpp', 'graph/jobs_test.cpp'),
  'image': files(
    'image/jpeg_batch_test.cpp',
    'image/jpeg_test.cpp',
    'image/opencv_test.cpp',
    'image/round_trip_test.cpp',
  ),
  'picture': files(
    'picture/crop_test.cpp',
    'picture/frames_test.cpp',
    'picture/helpers.cpp',
    'picture/paint_test.cpp',
    'picture/smooth_test.cpp',
    'picture/warp_test.cpp',
  ),
  'pipeline': files('pipeline/formats_test.cpp', 'pipeline/gpu_run_test.cpp', 'pipeline/tracks_test.cpp'),
  'runtime': files(
    'runtime/choice_test.cpp',
    'runtime/graphs_test.cpp',
    'runtime/jobs_test.cpp',
    'runtime/network_test.cpp',
  ),
  'support': files('support/backends.cpp', 'support/sketch.cpp', 'support/support.cpp'),
  'tensor': files(
    'tensor/cases.cpp',
    'tensor/dlib_test.cpp',
    'tensor/gradient_test.cpp',
    'tensor/ops_test.cpp',
  ),
  'train': files('train/data_test.cpp', 'train/model_test.cpp'),
}
test_link_args = []
if has_video
  test_folders += {'video': files('video/nvenc_test.cpp')}
  # That test stands in for these functions.
  foreach name : ['av_hwdevice_ctx_init', 'avcodec_find_encoder_by_name', 'avcodec_open2', 'avcodec_receive_packet']
    test_link_args += '-Wl,--export-dynamic-symbol=' + name
  endforeach
endif
if cuda_dep.found()
  test_folders += {
    'cuda': files('cuda/buffers_test.cpp', 'cuda/kernels_test.cpp', 'cuda/libraries_test.cpp'),
  }
else
  test('cuda', find_program('sh'), args: ['-c', 'echo built without CUDA; exit 77'], suite: 'unit')
endif

module_links = []
foreach module : modules
  module_links += custom_target(input: module, kwargs: link_module)
endforeach

test_deps = [
  cli_dep,
  dlib_dep,
  dependency('doctest', include_type: 'system'),
  dependency('libjpeg', include_type: 'system'),
]
ffmpeg_headers = []
foreach library : has_video ? ffmpeg_libraries : []
  ffmpeg_headers += library.partial_dependency(compile_args: true)
endforeach
# Tests compile faster unoptimised, and the code that they exercise is in the libraries.
test_options = as_one_unit + ['optimization=0']
test_libs = []
foreach folder, sources : test_folders
  test_libs += static_library(
    'test_' + folder,
    sources,
    cpp_args: '-DFACEMILL_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    override_options: test_options,
    dependencies: [pch_deps['tests'], test_deps, folder == 'video' ? ffmpeg_headers : []],
  )
endforeach
unit_program = executable(
  'unit_tests',
  'support/main.cpp',
  link_whole: test_libs,
  link_args: test_link_args,
  link_depends: module_links,
  override_options: test_options,
  dependencies: test_deps,
)

# Each folder is a test of its own, so that Meson runs them side by side.
foreach folder : test_folders.keys()
  if folder == 'support'
    continue
  endif
  arguments = ['--reporters=tap', '--source-file=*/unit/@0@/*'.format(folder)]
  test(folder, unit_program, args: arguments, protocol: 'tap', suite: 'unit', timeout: 600)
endforeach
