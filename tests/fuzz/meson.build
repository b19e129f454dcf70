# libFuzzer targets for the parsers that are ours; `./dev fuzz NAME` builds and runs one. Each names only what
# it needs, since all of that is compiled afresh with instrumentation.
fuzz_targets = {
  'records': {'sources': files('records.cpp'), 'dependencies': [pipeline_dep]},
  'files': {'sources': files('files.cpp'), 'dependencies': [pipeline_dep, train_dep]},
  'image': {'sources': files('image.cpp'), 'dependencies': [codec_dep]},
  'jpeg': {'sources': files('jpeg.cpp'), 'dependencies': [vision_dep, codec_dep]},
  'model': {'sources': files('model.cpp'), 'dependencies': [engine_dep]},
  'labels': {'sources': files('labels.cpp'), 'dependencies': [codec_dep]},
}

module_link = custom_target(input: modules[0], kwargs: link_module)
foreach name, parts : fuzz_targets
  if get_option('fuzz')
    executable(
      'fuzz_' + name,
      parts['sources'],
      dependencies: parts['dependencies'],
      link_args: '-fsanitize=fuzzer',
      link_depends: module_link,
    )
  else
    # Never built, but it puts the target in compile_commands.json, where the linter finds it.
    static_library('fuzz_' + name, parts['sources'], dependencies: parts['dependencies'], build_by_default: false)
  endif
endforeach
