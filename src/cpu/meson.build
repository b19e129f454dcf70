cpu_deps = [backend_dep, dependency('libhwy', include_type: 'system')]

# AVX-512, AVX2 or NEON is chosen at run time, with scalar code for the rest. Each further instruction set
# would cost another compilation, and SVE's vectors have no fixed size, which the kernels rely on.
unwanted_targets = ['HWY_SSSE3', 'HWY_SSE4', 'HWY_SVE', 'HWY_SVE2', 'HWY_SVE_256', 'HWY_SVE2_128', 'HWY_RVV']

cpu_lib = static_library(
  'cpu',
  'axis_weights.cpp',
  'backend.cpp',
  'chain.cpp',
  'colour_row.cpp',
  'conv_jobs.cpp',
  'filters.cpp',
  'fuse.cpp',
  'gather.cpp',
  'link_row.cpp',
  'picture_jobs.cpp',
  'product.cpp',
  'row_jobs.cpp',
  'row_sampler.cpp',
  'rows.cpp',
  'separable.cpp',
  'spatial_jobs.cpp',
  'thread_pool.cpp',
  cpp_args: '-DHWY_DISABLED_TARGETS=(@0@)'.format('|'.join(unwanted_targets)),
  dependencies: cpu_deps,
)
cpu_dep = declare_dependency(link_with: cpu_lib, dependencies: cpu_deps)
