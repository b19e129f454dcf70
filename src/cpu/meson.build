cpu_dep = declare_dependency(dependencies: [backend_dep])
