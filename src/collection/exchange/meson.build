exchange_deps = [pipeline_dep]
exchange_lib = static_library(
  'exchange',
  files(
    'classes.cpp',
    'export.cpp',
    'import.cpp',
    'masks.cpp',
    'picture_finder.cpp',
    'sidecars.cpp',
    'xmp_export.cpp',
    'xmp_import.cpp',
    'yolo_folder.cpp',
  ),
  override_options: as_one_unit,
  dependencies: [pch_deps['common'], exchange_deps],
)
exchange_dep = declare_dependency(link_with: exchange_lib, dependencies: exchange_deps)
