if cuda_dep.found()
  executable('gpu_ceilings', 'gpu_ceilings.cpp', dependencies: [devices_dep, image_dep])
endif
