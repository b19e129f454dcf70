cpu_deps = [backend_dep]

cpu_lib = static_library(
  'cpu',
  'backend.cpp',
  'thread_pool.cpp',
  dependencies: cpu_deps,
)
cpu_dep = declare_dependency(link_with: cpu_lib, dependencies: cpu_deps)
