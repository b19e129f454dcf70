net_lib = static_library(
  'net',
  'graph.cpp',
  'jobs.cpp',
  'require.cpp',
  'shapes.cpp',
  dependencies: ops_dep,
)
net_dep = declare_dependency(link_with: net_lib, dependencies: ops_dep)
