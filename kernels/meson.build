# Meson's own CUDA language tracks no headers before 1.4 and links the shared runtime, so nvcc is called directly.
nvcc_args = ['-std=c++20', '-O3', '--expt-relaxed-constexpr', '-Xcompiler=-fPIC,-Wall', '-Xfatbin=-compress-all']
nvcc_args += ['-I' + meson.project_source_root(), '-I' + meson.project_source_root() / 'src']
if get_option('werror')
  nvcc_args += ['-Werror=all-warnings']
endif
foreach arch : gpu_archs
  nvcc_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
endforeach
nvcc_args += '-gencode=arch=compute_@0@,code=compute_@0@'.format(gpu_archs[-1])

ccache = find_program('ccache', required: false)
compiler_cache = ccache.found() ? [ccache] : []

kernel_objects = []
foreach family : [
  'attention',
  'averages',
  'bottleneck',
  'channelwise',
  'dense',
  'face_jobs',
  'first_layer',
  'graph_jobs',
  'lines',
  'picture_jobs',
  'pointwise_depthwise',
  'probe',
  'resize',
  'shift',
  'tiled',
  'training_jobs',
  'turned',
  'wide',
]
  kernel_objects += custom_target(
    input: family + '.cu',
    output: family + '.o',
    depfile: family + '.d',
    command: [compiler_cache, nvcc, nvcc_args, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
endforeach

kernels_dep = declare_dependency(
  link_with: static_library('kernels', kernel_objects),
  include_directories: '..',
  dependencies: cuda_dep,
)
