unit_tests += {
  'batch': {
    'sources': files('formats_test.cpp', 'gpu_run_test.cpp'),
    'dependencies': [steps_dep],
  },
}
