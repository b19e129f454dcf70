unit_tests += {
  'backend': {'sources': files('graphs_test.cpp', 'jobs_test.cpp', 'network_test.cpp')},
}
