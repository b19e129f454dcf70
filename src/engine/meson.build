# Both are used as headers alone.
cpp.has_header('flatbuffers/flatbuffers.h', required: true)
cpp.has_header('protozero/pbf_reader.hpp', required: true)
# Otherwise number parsing, which we never reach, needs the compiled library.
engine_args = ['-DFLATBUFFERS_LOCALE_INDEPENDENT=0']

engine_deps = [ops_dep, cuda_dep.found() ? kernels_dep : [], dependency('libhwy', include_type: 'system')]
engine_units = {
  'runtime': files(
    'devices/choice.cpp',
    'devices/devices.cpp',
    'runtime/backend.cpp',
    'runtime/face_loops.cpp',
    'runtime/graph_loops.cpp',
    'runtime/host_memory.cpp',
    'runtime/job_loop.cpp',
    'runtime/layout.cpp',
    'runtime/lower.cpp',
    'runtime/mirror.cpp',
    'runtime/network.cpp',
    'runtime/picture_loops.cpp',
    'runtime/reference.cpp',
    'runtime/schedule.cpp',
    'runtime/training_loops.cpp',
  ),
  'jpeg': files(
    'jpeg/blocks.cpp',
    'jpeg/codec.cpp',
    'jpeg/huffman.cpp',
    'jpeg/read_scans.cpp',
    'jpeg/write_scans.cpp',
    'runtime/jpeg_loops.cpp',
  ),
  'graph': files(
    'graph/constant_conv.cpp',
    'graph/evaluate.cpp',
    'graph/graph.cpp',
    'graph/jobs.cpp',
    'graph/merge_heads.cpp',
    'graph/optimise.cpp',
    'graph/require.cpp',
    'graph/samples.cpp',
    'graph/shapes.cpp',
    'graph/unspread.cpp',
    'graph/window_rule.cpp',
    'import/builder.cpp',
    'import/compose.cpp',
    'import/einsum.cpp',
    'import/elements.cpp',
    'import/idioms.cpp',
    'import/load.cpp',
    'import/npy.cpp',
    'import/onnx_file.cpp',
    'import/onnx_image_ops.cpp',
    'import/onnx_import.cpp',
    'import/onnx_index_ops.cpp',
    'import/onnx_math_ops.cpp',
    'import/onnx_shape_ops.cpp',
    'import/onnx_transformer_ops.cpp',
    'import/tflite_custom_ops.cpp',
    'import/tflite_import.cpp',
    'import/tflite_ops.cpp',
    'tensor/contract.cpp',
    'tensor/elementwise.cpp',
    'tensor/learning.cpp',
    'tensor/normalize.cpp',
    'tensor/reduce.cpp',
    'tensor/spatial.cpp',
    'tensor/view.cpp',
  ),
}

subdir('cpu')
engine_units += {'cpu': cpu_sources}
if cuda_dep.found()
  subdir('gpu')
  engine_units += {'gpu': gpu_sources}
  engine_args += '-DFACEMILL_WITH_CUDA'
endif

engine_libs = [
  static_library('engine_simd', simd_sources, cpp_args: engine_args, dependencies: [pch_deps['common'], engine_deps]),
]
foreach unit, sources : engine_units
  engine_libs += static_library(
    'engine_' + unit,
    sources,
    cpp_args: engine_args,
    override_options: as_one_unit,
    dependencies: [pch_deps['common'], engine_deps],
  )
endforeach
engine_dep = declare_dependency(link_with: engine_libs, dependencies: engine_deps)
