fs = import('fs')
models_folder = meson.project_source_root() / 'models'

# In the order of `facemill models list`.
built_in_models = [
  'yunet',
  'yunet-n',
  'centerface',
  'blazeface',
  'facemesh',
  'facemesh-iris',
  'facemesh-v2',
  'selfie',
  'modnet',
  'hair',
  'mesh-parts',
  'sface',
  'bisenet',
  'selfie-multiclass',
]

manifest_literals = []
foreach name : built_in_models
  manifest = models_folder / name + '.json'
  manifest_literals += 'R"text(' + fs.read(manifest) + ')text"'
  # The program does not read these copies; they are there to start one's own from.
  install_data(manifest, install_dir: get_option('datadir') / 'facemill/models')
endforeach

# Meson reads only text, so od spells the graph's bytes out.
graph_name = 'yunet_yuface.onnx'
graph_bytes = run_command('od', '-An', '-v', '-tu1', files('../../../models' / graph_name), check: true).stdout().split()

embedded_models = configure_file(
  input: 'embedded.cpp.in',
  output: 'embedded.cpp',
  configuration: {
    'MANIFESTS': ', '.join(manifest_literals),
    'GRAPH_NAME': graph_name,
    'GRAPH_BYTES': ','.join(graph_bytes),
  },
)

module_parts += {
  'curl': {
    'sources': files('curl_module.cpp'),
    'include_directories': include_directories('../..'),
    'dependencies': dependency('libcurl', version: '>=7.85', include_type: 'system'),
  },
}
