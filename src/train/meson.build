train_dep = declare_dependency(dependencies: [tensor_dep, image_dep])
