unit_tests += {'train': {'sources': files('data_test.cpp', 'model_test.cpp'), 'dependencies': train_dep}}
