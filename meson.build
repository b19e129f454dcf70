project(
  'facemill',
  'cpp',
  version: '0.2.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.1',
  default_options: ['cpp_std=c++20', 'warning_level=2', 'optimization=2', 'debug=false'],
)

cpp = meson.get_compiler('cpp')
# Designated initialisers that leave the other members at their defaults are how jobs are written.
# `#pragma omp simd` marks the loops that -O2 must vectorise; no OpenMP library is used.
add_project_arguments('-Wno-missing-field-initializers', '-fno-math-errno', '-fopenmp-simd', language: 'cpp')

# A target with these options is one unit: its files are compiled together, and share the cost of their headers.
# A large layer has a target for each unit, so that adding a file never moves another. See docs/development.md.
as_one_unit = get_option('units') ? ['unity=on', 'unity_size=1000'] : ['unity=off']
# GCC takes the files of a unit for headers, in which a class may not hold a type that is private to its file.
add_project_arguments(cpp.get_supported_arguments('-Wno-subobject-linkage'), language: 'cpp')

base_deps = [dependency('fmt', include_type: 'system'), dependency('threads')]
subdir('tools/pch')

# A layer may add a module here: its name, with its sources and dependencies. See src/core/system/module.h.
module_parts = {}
module_folder = get_option('prefix') / get_option('libdir') / 'facemill'

# Each layer depends only on those before it.
subdir('src/core')
subdir('src/ops')
subdir('src/cuda')
if cuda_dep.found()
  subdir('kernels')
endif
subdir('src/engine')
subdir('src/codec')
subdir('src/vision')
subdir('src/pipeline')
subdir('src/collection/cluster')
subdir('src/collection/exchange')
subdir('src/collection/review')
subdir('src/collection/report')
subdir('src/train')
subdir('src/steps')
subdir('cli')

# Declared here so that they are built side by side, at the top of the build folder.
modules = []
foreach name, parts : module_parts
  modules += shared_module(
    'facemill-' + name,
    kwargs: parts,
    name_prefix: '',
    override_options: as_one_unit,
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: module_folder,
  )
endforeach
facemill = executable('facemill', 'cli/main.cpp', dependencies: cli_dep, link_depends: modules, install: true)
subdir('cli/generated')
install_subdir('docs', install_dir: get_option('datadir') / 'doc/facemill')
if get_option('tests')
  subdir('tests')
endif
