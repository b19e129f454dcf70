# Of src/face it needs only the plain structs of face.h.
records_lib = static_library(
  'records',
  'base64.cpp',
  'json_parser.cpp',
  'json_writer.cpp',
  'record.cpp',
  dependencies: [core_dep, dependency('nlohmann_json', include_type: 'system')],
)
records_dep = declare_dependency(link_with: records_lib, dependencies: core_dep)
