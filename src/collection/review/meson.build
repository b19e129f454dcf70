review_deps = [pipeline_dep, json_dep]
review_lib = static_library(
  'review',
  files('doubts.cpp', 'edits.cpp', 'preview.cpp', 'record_file.cpp', 'server.cpp', 'session.cpp', 'session_edits.cpp'),
  override_options: as_one_unit,
  dependencies: [pch_deps['common'], review_deps, crypto_dep, dependency('cpp-httplib', version: '>=0.11', include_type: 'system')],
)
review_dep = declare_dependency(link_with: review_lib, dependencies: review_deps)
