face_dep = declare_dependency(dependencies: [backend_dep, models_dep])
