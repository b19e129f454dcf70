executable('stages', 'stages.cpp', dependencies: vision_dep)
bench_links = []
foreach module : modules
  bench_links += custom_target(input: module, kwargs: link_module)
endforeach
executable(
  'fit_evidence',
  'fit_evidence.cpp',
  link_depends: bench_links,
  override_options: 'optimization=0',
  dependencies: [vision_dep, codec_dep, json_dep],
)
if cuda_dep.found()
  executable('gpu_ceilings', 'gpu_ceilings.cpp', dependencies: [engine_dep, codec_dep])
  executable('clip_ceilings', 'clip_ceilings.cpp', link_depends: bench_links, dependencies: [engine_dep, codec_dep])
endif
