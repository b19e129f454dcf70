subdir('review')

cli_deps = [
  cluster_dep,
  exchange_dep,
  report_dep,
  steps_dep,
  train_dep,
  declare_dependency(include_directories: '..'),
]
cli_units = {
  'chain': files(
    'chain/fingerprint.cpp',
    'chain/output_options.cpp',
    'chain/progress.cpp',
    'chain/plan.cpp',
    'chain/video_options.cpp',
  ),
  'commands': files(
    'commands/cluster.cpp',
    'commands/devices.cpp',
    'commands/exchange.cpp',
    'commands/infer.cpp',
    'commands/models.cpp',
    'commands/report.cpp',
    'commands/review.cpp',
    'commands/train.cpp',
  ) + [review_page],
  'common': files(
    'common_options.cpp',
    'cures.cpp',
    'help/completions.cpp',
    'help/help.cpp',
    'help/man_page.cpp',
    'parse.cpp',
    'terminal.cpp',
  ),
}

cli_libs = []
foreach unit, sources : cli_units
  cli_libs += static_library(
    'cli_' + unit,
    sources,
    override_options: as_one_unit,
    dependencies: [pch_deps['common'], cli_deps],
  )
endforeach
cli_dep = declare_dependency(link_with: cli_libs, dependencies: cli_deps)
