train_deps = [tensor_dep, face_dep, picture_dep, cpu_dep]
train_lib = static_library(
  'train',
  'architecture.cpp',
  'checkpoint.cpp',
  'data_set.cpp',
  'examples.cpp',
  'export.cpp',
  'import.cpp',
  'labels.cpp',
  'learner.cpp',
  'objective.cpp',
  'onnx_writer.cpp',
  'passes.cpp',
  'start.cpp',
  'survey.cpp',
  'symmetry.cpp',
  'train.cpp',
  dependencies: [train_deps, dependency('nlohmann_json', include_type: 'system')],
)
train_dep = declare_dependency(link_with: train_lib, dependencies: train_deps)
