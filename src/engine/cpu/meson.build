# AVX-512, AVX2 or NEON is chosen at run time, with scalar code for the rest. Each further instruction set
# would cost another compilation, and SVE's vectors have no fixed size, which the kernels rely on.
unwanted_targets = ['HWY_SSSE3', 'HWY_SSE4', 'HWY_SVE', 'HWY_SVE2', 'HWY_SVE_256', 'HWY_SVE2_128', 'HWY_RVV']
engine_args += '-DHWY_DISABLED_TARGETS=(@0@)'.format('|'.join(unwanted_targets))

# Highway includes each of these again for every instruction set, so they are in no unit.
simd_sources = files(
  'layers/product.cpp',
  'pictures/colour_row.cpp',
  'pictures/gather.cpp',
  'pictures/separable.cpp',
  'rows.cpp',
)
cpu_sources = files(
  'backend.cpp',
  'layers/attention.cpp',
  'layers/chain.cpp',
  'layers/conv_jobs.cpp',
  'layers/filters.cpp',
  'layers/fuse.cpp',
  'layers/link_row.cpp',
  'layers/row_jobs.cpp',
  'layers/spatial_jobs.cpp',
  'pictures/axis_weights.cpp',
  'pictures/picture_jobs.cpp',
  'pictures/row_sampler.cpp',
  'pictures/yuv_jobs.cpp',
  'thread_pool.cpp',
)
