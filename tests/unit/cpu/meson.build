unit_tests += {'cpu': {'sources': files('../backend/cases.cpp', 'resources_test.cpp')}}
