devices_deps = [backend_dep, console_dep, cpu_dep, cuda_dep.found() ? gpu_dep : []]

devices_lib = static_library(
  'devices',
  'choice.cpp',
  'devices.cpp',
  cpp_args: cuda_dep.found() ? ['-DFACEMILL_WITH_CUDA'] : [],
  dependencies: devices_deps,
)
devices_dep = declare_dependency(link_with: devices_lib, dependencies: devices_deps)
