report_deps = [review_dep]
report_lib = static_library(
  'report',
  files('clip_tally.cpp', 'html.cpp', 'report.cpp', 'tally.cpp'),
  override_options: as_one_unit,
  dependencies: [pch_deps['common'], report_deps, crypto_dep],
)
report_dep = declare_dependency(link_with: report_lib, dependencies: report_deps)
