core_deps = [declare_dependency(include_directories: '..'), base_deps]
crypto_dep = dependency('libcrypto', include_type: 'system')
json_dep = dependency('nlohmann_json', include_type: 'system')
modules_from_program = run_command(
  ['realpath', '-ms', '--relative-to', get_option('prefix') / get_option('bindir'), module_folder],
  check: true,
).stdout().strip()

configure_file(input: 'version.h.in', output: 'version.h', configuration: {'VERSION': meson.project_version()})

core_sources = files(
  'boxes.cpp',
  'cure.cpp',
  'paths.cpp',
  'pixels/image.cpp',
  'pixels/tone_map.cpp',
  'shape.cpp',
  'system/draft_file.cpp',
  'system/file.cpp',
  'system/file_system.cpp',
  'system/lines.cpp',
  'system/lookahead.cpp',
  'system/messages.cpp',
  'system/module.cpp',
  'system/publish.cpp',
  'system/resources.cpp',
  'system/signals.cpp',
  'text.cpp',
)

core_lib = static_library(
  'core',
  core_sources,
  cpp_args: '-DFACEMILL_MODULE_FOLDER="@0@"'.format(modules_from_program),
  override_options: as_one_unit,
  dependencies: [pch_deps['common'], core_deps, dependency('dl')],
)
core_dep = declare_dependency(link_with: core_lib, dependencies: core_deps)
