steps_sources = files(
  'align.cpp',
  'composite.cpp',
  'crop.cpp',
  'crops.cpp',
  'detect.cpp',
  'draw.cpp',
  'edited_crops.cpp',
  'face_options.cpp',
  'faces.cpp',
  'normalize.cpp',
  'redact.cpp',
  'registry.cpp',
  'resize.cpp',
  'segment.cpp',
  'selection.cpp',
  'sheet.cpp',
  'views.cpp',
)

steps_lib = static_library('steps', steps_sources, dependencies: batch_dep)
steps_dep = declare_dependency(link_with: steps_lib, dependencies: batch_dep)
