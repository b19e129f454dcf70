gpu_deps = [backend_dep, kernels_dep]
gpu_sources = files('backend.cpp', 'fuse.cpp', 'library_jobs.cpp', 'thin_gradients.cpp', 'weights.cpp')

gpu_lib = static_library('gpu', gpu_sources, dependencies: gpu_deps)
gpu_dep = declare_dependency(link_with: gpu_lib, dependencies: gpu_deps)
