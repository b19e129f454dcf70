unit_tests += {'cpu': {'sources': files('resources_test.cpp')}}
