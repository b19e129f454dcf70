batch_dep = declare_dependency(dependencies: [devices_dep, image_dep, face_dep])
