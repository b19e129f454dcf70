# Meson would precompile a header again for each unit. Here each header is compiled once, by a library that holds
# nothing else, and GCC finds it in that library's folder. A unit must have the same optimisation flags to use it.
touch = ['touch', '@OUTPUT@']
empty_source = custom_target(output: 'empty.cpp', command: touch)
pch_deps = {}
foreach name, options : {'common': [], 'tests': ['optimization=0']}
  if cpp.get_id() != 'gcc' or not get_option('b_pch')
    pch_deps += {name: []}
    continue
  endif
  owner = static_library(
    name + '_pch',
    empty_source,
    cpp_pch: meson.current_source_dir() / name + '.h',
    override_options: options,
    dependencies: base_deps,
  )
  pch_deps += {
    name: declare_dependency(
      include_directories: owner.private_dir_include(),
      # The preprocessor alone, as ccache runs it, needs the header's text.
      compile_args: ['-include', name + '.h', '-idirafter', meson.current_source_dir()],
      # Meson compiles nothing until its generated headers exist, so this empty one makes the units wait.
      sources: custom_target(output: name + '_ready.h', command: touch, depends: owner),
    ),
  }
endforeach
