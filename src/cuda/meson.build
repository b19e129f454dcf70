cuda_dep = dependency('', required: false)
