steps_deps = [pipeline_dep]
steps_sources = files(
  'align.cpp',
  'apply.cpp',
  'common/checks.cpp',
  'common/covers.cpp',
  'common/crops.cpp',
  'common/edited_crops.cpp',
  'common/face_options.cpp',
  'common/faces.cpp',
  'common/frame_analyst.cpp',
  'common/naming.cpp',
  'common/own_masks.cpp',
  'common/paper.cpp',
  'common/references.cpp',
  'common/selection.cpp',
  'common/sheet.cpp',
  'common/views.cpp',
  'composite.cpp',
  'crop.cpp',
  'detect.cpp',
  'draw.cpp',
  'embed.cpp',
  'normalize.cpp',
  'options/arguments.cpp',
  'options/option.cpp',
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
