steps_dep = declare_dependency(dependencies: [batch_dep])
