exchange_deps = [pipeline_dep]
exchange_lib = static_library(
  'exchange',
  files('export.cpp', 'import.cpp', 'masks.cpp', 'yolo_folder.cpp'),
  cpp_pch: common_pch,
  dependencies: exchange_deps,
)
exchange_dep = declare_dependency(link_with: exchange_lib, dependencies: exchange_deps)
