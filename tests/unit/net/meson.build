unit_tests += {'net': {'sources': files('import_test.cpp', 'jobs_test.cpp')}}
