steps_sources = files(
  'detect.cpp',
  'face_options.cpp',
  'faces.cpp',
  'registry.cpp',
)

steps_lib = static_library('steps', steps_sources, dependencies: batch_dep)
steps_dep = declare_dependency(link_with: steps_lib, dependencies: batch_dep)
