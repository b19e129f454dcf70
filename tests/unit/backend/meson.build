unit_tests += {
  'backend': {'sources': files('cases.cpp', 'graphs_test.cpp', 'jobs_test.cpp', 'network_test.cpp')},
}
