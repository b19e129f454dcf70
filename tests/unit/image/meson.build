unit_tests += {
  'image': {
    'sources': files('jpeg_test.cpp', 'round_trip_test.cpp'),
    'dependencies': [image_dep, dependency('libjpeg', include_type: 'system')],
  },
}
