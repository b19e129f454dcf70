# Both are used as headers alone.
cpp.has_header('flatbuffers/flatbuffers.h', required: true)
cpp.has_header('protozero/pbf_reader.hpp', required: true)

net_lib = static_library(
  'net',
  'builder.cpp',
  'compose.cpp',
  'constant_conv.cpp',
  'elements.cpp',
  'evaluate.cpp',
  'graph.cpp',
  'jobs.cpp',
  'load.cpp',
  'merge_heads.cpp',
  'npy.cpp',
  'onnx_file.cpp',
  'onnx_image_ops.cpp',
  'onnx_import.cpp',
  'onnx_math_ops.cpp',
  'onnx_shape_ops.cpp',
  'passes.cpp',
  'require.cpp',
  'samples.cpp',
  'shapes.cpp',
  'tflite_custom_ops.cpp',
  'tflite_import.cpp',
  'tflite_ops.cpp',
  'window_rule.cpp',
  # Otherwise number parsing, which we never reach, needs the compiled library.
  cpp_args: '-DFLATBUFFERS_LOCALE_INDEPENDENT=0',
  dependencies: ops_dep,
)
net_dep = declare_dependency(link_with: net_lib, dependencies: ops_dep)
