batch_deps = [devices_dep, image_dep, picture_dep, face_dep]

# Apart, so that the fuzzer can be built from these alone.
record_sources = files('record.cpp', 'record_parser.cpp', 'record_writer.cpp', 'text.cpp')
record_deps = [core_dep, dependency('nlohmann_json', include_type: 'system')]

batch_lib = static_library(
  'batch',
  'arguments.cpp',
  'commit.cpp',
  'conveyor.cpp',
  'crew.cpp',
  'destination.cpp',
  'device_choice.cpp',
  'encoder.cpp',
  'file.cpp',
  'inputs.cpp',
  'journal.cpp',
  'lines.cpp',
  'messages.cpp',
  'output_files.cpp',
  'path_template.cpp',
  'reader.cpp',
  'record_log.cpp',
  'report.cpp',
  'run.cpp',
  'settings.cpp',
  'signals.cpp',
  'sinks.cpp',
  'tar.cpp',
  'task.cpp',
  'walk.cpp',
  'worker.cpp',
  record_sources,
  dependencies: [batch_deps, record_deps, dependency('libarchive', include_type: 'system')],
)
batch_dep = declare_dependency(link_with: batch_lib, dependencies: batch_deps)
