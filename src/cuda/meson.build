cuda_dep = dependency('', required: false)
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
if not nvcc.found()
  message('No CUDA Toolkit: this build runs everything on the CPU.')
  subdir_done()
endif

# Older toolkits lack half-precision functions on Turing.
nvcc_version = run_command(nvcc, '--version', check: true).stdout().split('release ')[-1].split(',')[0]
known_archs = run_command(nvcc, '--list-gpu-code', check: false).stdout().split()
gpu_archs = []
foreach arch : get_option('gpu_archs')
  if 'sm_' + arch in known_archs
    gpu_archs += arch
  else
    message('CUDA @0@ does not know compute capability @1@, which is left out.'.format(nvcc_version, arch))
  endif
endforeach
obstacle = ''
if nvcc_version.version_compare('<12.2')
  obstacle = 'is too old: the GPU code needs 12.2 or newer'
elif gpu_archs.length() == 0
  obstacle = 'knows none of the gpu_archs'
else
  trial = run_command(nvcc, '-std=c++20', '-ptx', '-o', '/dev/null', files('../../kernels/trial.cu'), check: false)
  if trial.returncode() != 0
    obstacle = 'cannot compile a trial kernel: ' + trial.stderr().strip()
  endif
endif
if obstacle != ''
  obstacle = 'CUDA @0@ (@1@) @2@.'.format(nvcc_version, nvcc.full_path(), obstacle)
  assert(not get_option('cuda').enabled(), obstacle)
  warning(obstacle + ' This build runs everything on the CPU.')
  subdir_done()
endif
summary({'version': nvcc_version, 'cards': ' '.join(gpu_archs)}, section: 'CUDA')

fs = import('fs')
toolkit = fs.parent(fs.parent(run_command('realpath', nvcc.full_path(), check: true).stdout().strip()))
# Conda's packages have their headers only here.
target = toolkit / 'targets' / (host_machine.cpu_family() == 'aarch64' ? 'sbsa' : 'x86_64') + '-linux'
if not fs.exists(toolkit / 'include/cuda_runtime_api.h') and fs.is_dir(target)
  toolkit = target
endif
toolkit_libraries = fs.is_dir(toolkit / 'lib64') ? toolkit / 'lib64' : toolkit / 'lib'
# Naming /usr/include with -isystem would break the C++ library's #include_next.
toolkit_args = toolkit == '/usr' ? [] : ['-isystem', toolkit / 'include']
cuda_deps = [
  core_dep,
  declare_dependency(compile_args: toolkit_args),
  cpp.find_library('cudart_static', dirs: toolkit == '/usr' ? [] : toolkit_libraries),
  cpp.find_library('dl', required: false),
  cpp.find_library('rt', required: false),
]

cuda_sources = files(
  'absent.cpp',
  'buffer.cpp',
  'check.cpp',
  'context.cpp',
  'device.cpp',
  'library.cpp',
  'mirrored_buffer.cpp',
  'pool.cpp',
  'recording.cpp',
  'staging.cpp',
  'stream.cpp',
  'transfer.cpp',
  'tuning_cache.cpp',
)
cuda_args = []

# These libraries are opened at run time, so only their headers are needed here. Another toolkit's may not compile.
foreach name, library : {
  'cublas': {'header': 'cublasLt.h', 'required': false, 'sources': ['cublas.cpp']},
  'cudnn': {'header': 'cudnn.h', 'required': get_option('cudnn'), 'sources': ['cudnn.cpp']},
}
  found = cpp.check_header(library['header'], args: toolkit_args, required: library['required'])
  if found
    cuda_sources += files(library['sources'])
    cuda_args += '-DFACEMILL_@0@_FOLDER="@1@"'.format(name.to_upper(), toolkit_libraries)
  endif
  summary(name, found, bool_yn: true, section: 'CUDA')
endforeach

cuda_lib = static_library(
  'cuda_core',
  cuda_sources,
  cpp_args: cuda_args,
  override_options: as_one_unit,
  dependencies: [pch_deps['common'], cuda_deps],
)
cuda_dep = declare_dependency(link_with: cuda_lib, dependencies: cuda_deps)
