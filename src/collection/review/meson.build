# conda-forge ships the header alone. Its CMake package is no help: Meson reads it as asking for every TLS library.
httplib_dep = dependency('cpp-httplib', version: '>=0.11', required: false, include_type: 'system')
cpp.has_header('httplib.h', dependencies: httplib_dep, required: true)

review_deps = [pipeline_dep, json_dep]
review_lib = static_library(
  'review',
  files(
    'doubts.cpp',
    'edits.cpp',
    'playback.cpp',
    'preview.cpp',
    'record_file.cpp',
    'routes.cpp',
    'server.cpp',
    'session.cpp',
    'session_edits.cpp',
    'timeline.cpp',
  ),
  override_options: as_one_unit,
  dependencies: [pch_deps['common'], review_deps, crypto_dep, httplib_dep],
)
review_dep = declare_dependency(link_with: review_lib, dependencies: review_deps)
