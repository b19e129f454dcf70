executable('stages', 'stages.cpp', dependencies: vision_dep)
bench_links = []
foreach module : modules
  bench_links += custom_target(input: module, kwargs: link_module)
endforeach
foreach name : ['fit_cascade', 'fit_evidence']
  executable(
    name,
    name + '.cpp',
    link_depends: bench_links,
    override_options: 'optimization=0',
    dependencies: [vision_dep, codec_dep, json_dep],
  )
endforeach
if cuda_dep.found()
  executable('gpu_ceilings', 'gpu_ceilings.cpp', dependencies: engine_dep)

  # nvJPEG is only a peer, and is opened at run time.
  nvjpeg_root = get_option('nvjpeg_root') == '' ? '' : meson.project_source_root() / get_option('nvjpeg_root')
  nvjpeg_args = nvjpeg_root == '' ? [] : ['-isystem', nvjpeg_root / 'include']
  if cpp.check_header('nvjpeg.h', args: toolkit_args + nvjpeg_args)
    nvjpeg_args += '-DFACEMILL_NVJPEG_FOLDER="@0@"'.format(nvjpeg_root == '' ? toolkit_libraries : nvjpeg_root / 'lib')
  endif
  executable('jpeg_rates', 'jpeg_rates.cpp', 'nvjpeg_peer.cpp', cpp_args: nvjpeg_args, dependencies: [engine_dep, codec_dep])
  executable('clip_ceilings', 'clip_ceilings.cpp', link_depends: bench_links, dependencies: [engine_dep, codec_dep])
endif
