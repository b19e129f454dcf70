steps_deps = [pipeline_dep]
steps_sources = files(
  'align.cpp',
  'apply.cpp',
  'common/frame_analyst.cpp',
  'composite.cpp',
  'crop.cpp',
  'crop_checks.cpp',
  'detect.cpp',
  'draw.cpp',
  'draw_sheet.cpp',
  'embed.cpp',
  'normalize.cpp',
  'options/arguments.cpp',
  'options/face_options.cpp',
  'options/option.cpp',
  'options/paper.cpp',
  'print.cpp',
  'redact.cpp',
  'registry.cpp',
  'resize.cpp',
  'segment.cpp',
)

steps_lib = static_library(
  'steps',
  steps_sources,
  dependencies: [pch_deps['common'], steps_deps, json_dep],
)
steps_dep = declare_dependency(link_with: steps_lib, dependencies: steps_deps)
