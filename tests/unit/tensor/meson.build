# dlib is only an oracle for the tests. Its pkg-config file names libraries that this test does not need.
dlib = cpp.find_library('dlib', has_headers: 'dlib/revision.h', required: false)
dlib_dep = declare_dependency(dependencies: dlib, compile_args: dlib.found() ? '-DFACEMILL_HAS_DLIB' : [])

unit_tests += {
  'tensor': {
    'sources': files('cases.cpp', 'dlib_test.cpp', 'gradient_test.cpp', 'ops_test.cpp'),
    'dependencies': [tensor_dep, dlib_dep],
  },
}
