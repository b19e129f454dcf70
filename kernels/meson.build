# Meson's own CUDA language tracks no headers before 1.4 and links the shared runtime, so nvcc is called directly.
nvcc_args = ['-std=c++20', '-O2', '--expt-relaxed-constexpr', '-Xcompiler=-fPIC,-Wall', '-Xfatbin=-compress-all']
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

# Most of nvcc's time on a small file goes into headers, so files are compiled in units here too. The driver
# loads a unit when one of its kernels is first launched, so a unit holds kernels that are used together.
kernel_units = {
  'float_layers': ['bottleneck', 'channelwise', 'dense', 'first_layer', 'pointwise_depthwise', 'stem'],
  'half_layers': ['attention', 'lines', 'tiled', 'wide'],
  'jpeg_jobs': ['jpeg_jobs'],
  'network_jobs': ['face_jobs', 'graph_jobs', 'training_jobs'],
  'picture_jobs': ['picture_jobs'],
  'probe': ['probe'],
  'resampling': ['averages', 'resize', 'shift', 'turned'],
}

kernel_objects = []
foreach unit, names : kernel_units
  includes = []
  foreach name : names
    includes += '#include "kernels/@0@.cu"'.format(name)
  endforeach
  kernel_objects += custom_target(
    input: configure_file(input: 'unit.cu.in', output: unit + '-unit.cu', configuration: {'FILES': '\n'.join(includes)}),
    output: unit + '.o',
    depfile: unit + '.d',
    command: [compiler_cache, nvcc, nvcc_args, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
endforeach

kernels_dep = declare_dependency(
  link_with: static_library('kernels', kernel_objects),
  include_directories: '..',
  dependencies: cuda_dep,
)
