train_deps = [vision_dep, codec_dep]
train_sources = files(
  'checkpoint.cpp',
  'data/data_set.cpp',
  'data/examples.cpp',
  'data/labelled_set.cpp',
  'data/labels.cpp',
  'data/symmetry.cpp',
  'data/text_files.cpp',
  'network/architecture.cpp',
  'network/export.cpp',
  'network/import.cpp',
  'network/learner.cpp',
  'network/onnx_writer.cpp',
  'network/passes.cpp',
  'objective.cpp',
  'start.cpp',
  'train.cpp',
)

train_lib = static_library(
  'train',
  train_sources,
  override_options: as_one_unit,
  dependencies: [pch_deps['common'], train_deps, json_dep],
)
train_dep = declare_dependency(link_with: train_lib, dependencies: train_deps)
