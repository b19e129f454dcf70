# dlib is only an oracle for the tests. Its pkg-config file names libraries that they do not need.
dlib = cpp.find_library('dlib', has_headers: 'dlib/revision.h', required: false)
dlib_dep = declare_dependency(
  dependencies: [dlib, cpp.find_library('blas', required: false), cpp.find_library('lapack', required: false)],
  compile_args: dlib.found() ? '-DFACEMILL_HAS_DLIB' : [],
)

unit_sources = files(
  'core/core_test.cpp',
  'core/resources_test.cpp',
  'cpu/resources_test.cpp',
  'face/alignment_test.cpp',
  'face/jobs_test.cpp',
  'face/models_test.cpp',
  'face/neighbours_test.cpp',
  'face/search_test.cpp',
  'face/tracking_test.cpp',
  'graph/import_test.cpp',
  'graph/jobs_test.cpp',
  'image/jpeg_test.cpp',
  'image/opencv_test.cpp',
  'image/round_trip_test.cpp',
  'picture/crop_test.cpp',
  'picture/frames_test.cpp',
  'picture/helpers.cpp',
  'picture/paint_test.cpp',
  'picture/smooth_test.cpp',
  'picture/warp_test.cpp',
  'pipeline/formats_test.cpp',
  'pipeline/gpu_run_test.cpp',
  'runtime/choice_test.cpp',
  'runtime/graphs_test.cpp',
  'runtime/jobs_test.cpp',
  'runtime/network_test.cpp',
  'support/backends.cpp',
  'support/main.cpp',
  'support/sketch.cpp',
  'support/support.cpp',
  'tensor/cases.cpp',
  'tensor/dlib_test.cpp',
  'tensor/gradient_test.cpp',
  'tensor/ops_test.cpp',
  'train/data_test.cpp',
  'train/model_test.cpp',
)
unit_folders = ['core', 'graph', 'runtime', 'cpu', 'image', 'picture', 'face', 'tensor', 'train', 'pipeline']
if cuda_dep.found()
  unit_folders += 'cuda'
  unit_sources += files(
    'cuda/buffers_test.cpp',
    'cuda/jpeg_test.cpp',
    'cuda/kernels_test.cpp',
    'cuda/libraries_test.cpp',
  )
else
  test('cuda', find_program('sh'), args: ['-c', 'echo built without CUDA; exit 77'], suite: 'unit')
endif

module_links = []
foreach module : modules
  module_links += custom_target(input: module, kwargs: link_module)
endforeach

unit_program = executable(
  'unit_tests',
  unit_sources,
  link_depends: module_links,
  cpp_args: '-DFACEMILL_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  cpp_pch: meson.project_source_root() / 'tools/pch/tests.h',
  dependencies: [
    cli_dep,
    dlib_dep,
    dependency('doctest', include_type: 'system'),
    dependency('libjpeg', include_type: 'system'),
  ],
  # Tests compile faster unoptimised, and the code that they exercise is in the libraries.
  override_options: 'optimization=0',
)

# Each folder is a test of its own, so that Meson runs them side by side.
foreach folder : unit_folders
  arguments = ['--reporters=tap', '--source-file=*/unit/@0@/*'.format(folder)]
  test(folder, unit_program, args: arguments, protocol: 'tap', suite: 'unit', timeout: 600)
endforeach
