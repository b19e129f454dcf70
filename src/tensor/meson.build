tensor_lib = static_library(
  'tensor',
  'contract.cpp',
  'elementwise.cpp',
  'learning.cpp',
  'normalize.cpp',
  'reduce.cpp',
  'spatial.cpp',
  'view.cpp',
  dependencies: backend_dep,
)
tensor_dep = declare_dependency(link_with: tensor_lib, dependencies: backend_dep)
