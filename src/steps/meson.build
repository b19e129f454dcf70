steps_deps = [pipeline_dep]
steps_sources = files(
  'align.cpp',
  'apply.cpp',
  'composite.cpp',
  'crop.cpp',
  'crop_checks.cpp',
  'detect.cpp',
  'draw.cpp',
  'draw_sheet.cpp',
  'embed.cpp',
  'normalize.cpp',
  'options/arguments.cpp',
  'options/cover_options.cpp',
  'options/face_options.cpp',
  'options/option.cpp',
  'options/paper.cpp',
  'print.cpp',
  'redact.cpp',
  'resize.cpp',
  'segment.cpp',
)

steps_lib = static_library(
  'steps',
  steps_sources,
  override_options: as_one_unit,
  dependencies: [pch_deps['common'], steps_deps, json_dep],
)
steps_dep = declare_dependency(link_with: steps_lib, dependencies: steps_deps)
