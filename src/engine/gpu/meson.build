gpu_sources = files(
  'backend.cpp',
  'fuse.cpp',
  'joined_jobs.cpp',
  'layer_kernels.cpp',
  'library_jobs.cpp',
  'library_stage.cpp',
  'shared_weights.cpp',
  'thin_gradients.cpp',
  'warps.cpp',
  'weights.cpp',
)
