gpu_deps = [backend_dep, kernels_dep]

gpu_lib = static_library('gpu', 'backend.cpp', 'fuse.cpp', 'library_jobs.cpp', 'weights.cpp', dependencies: gpu_deps)
gpu_dep = declare_dependency(link_with: gpu_lib, dependencies: gpu_deps)
