# Jobs are headers, since both the host compiler and nvcc compile them.
ops_dep = declare_dependency(dependencies: core_dep)
