backend_lib = static_library(
  'backend',
  'face_loops.cpp',
  'graph_loops.cpp',
  'host_memory.cpp',
  'job_loop.cpp',
  'layout.cpp',
  'lower.cpp',
  'network.cpp',
  'picture_loops.cpp',
  'reference.cpp',
  'schedule.cpp',
  'training_loops.cpp',
  dependencies: net_dep,
)
backend_dep = declare_dependency(link_with: backend_lib, dependencies: net_dep)
