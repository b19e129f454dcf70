backend_dep = declare_dependency(dependencies: [net_dep])
