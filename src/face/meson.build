face_deps = [models_dep, picture_dep]
face_lib = static_library(
  'face',
  'alignment.cpp',
  'backdrop.cpp',
  'classes.cpp',
  'cover.cpp',
  'detector.cpp',
  'filters.cpp',
  'framing.cpp',
  'head.cpp',
  'landmarker.cpp',
  'merge.cpp',
  'mesh.cpp',
  'mesh_parts.cpp',
  'network_segmenter.cpp',
  'outputs.cpp',
  'passes.cpp',
  'sharpness.cpp',
  dependencies: face_deps,
)
face_dep = declare_dependency(link_with: face_lib, dependencies: face_deps)
