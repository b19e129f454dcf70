core_deps = [dependency('fmt', include_type: 'system'), dependency('threads')]
src_include = include_directories('..')

core_lib = static_library(
  'core',
  'boxes.cpp',
  'file.cpp',
  'file_system.cpp',
  'image.cpp',
  'paths.cpp',
  'shape.cpp',
  'signals.cpp',
  'text.cpp',
  include_directories: src_include,
  dependencies: core_deps,
)
core_dep = declare_dependency(link_with: core_lib, include_directories: src_include, dependencies: core_deps)
