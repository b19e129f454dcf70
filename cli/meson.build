cli_lib = static_library(
  'cli',
  'completions.cpp',
  'devices.cpp',
  'help.cpp',
  'infer.cpp',
  'main.cpp',
  'man_page.cpp',
  'models.cpp',
  'parse.cpp',
  'train.cpp',
  cpp_args: '-DFACEMILL_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [steps_dep, train_dep],
)
cli_dep = declare_dependency(link_whole: cli_lib, dependencies: [steps_dep, train_dep])
