cluster_deps = [pipeline_dep]
cluster_lib = static_library(
  'cluster',
  files('albums.cpp', 'collection.cpp', 'file_copies.cpp', 'numbered_albums.cpp', 'stored_embeddings.cpp'),
  override_options: as_one_unit,
  dependencies: [pch_deps['common'], cluster_deps],
)
cluster_dep = declare_dependency(link_with: cluster_lib, dependencies: cluster_deps)
