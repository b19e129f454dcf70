picture_deps = [backend_dep, image_dep]
picture_lib = static_library(
  'picture',
  'blend.cpp',
  'colour.cpp',
  'compare.cpp',
  'crop.cpp',
  'layer.cpp',
  'lettering.cpp',
  'paint.cpp',
  'paste.cpp',
  'profiles.cpp',
  'smooth.cpp',
  dependencies: picture_deps,
)
picture_dep = declare_dependency(link_with: picture_lib, dependencies: picture_deps)
