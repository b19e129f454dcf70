subdir('models')
subdir('portrait')

meson.get_compiler('cpp').has_header('hnswlib/hnswlib.h', required: true)

vision_deps = [engine_dep]
vision_units = {
  'face': files(
    'detect/cascade.cpp',
    'detect/detector.cpp',
    'detect/evidence.cpp',
    'detect/finder.cpp',
    'detect/merge.cpp',
    'detect/renditions.cpp',
    'detect/sweeps.cpp',
    'detect/tiles.cpp',
    'face/alignment.cpp',
    'face/applied.cpp',
    'face/cover.cpp',
    'face/filters.cpp',
    'face/framing.cpp',
    'face/landmarker.cpp',
    'face/mesh.cpp',
    'face/outputs.cpp',
    'face/quality.cpp',
    'people/all_pairs.cpp',
    'people/embedder.cpp',
    'people/gallery.cpp',
    'people/linkage.cpp',
    'people/neighbours.cpp',
    'people/repeats.cpp',
  ),
  'models': files(
    'models/catalog.cpp',
    'models/fetch.cpp',
    'models/manifest.cpp',
    'models/sha256.cpp',
    'models/wheel.cpp',
    'models/zip.cpp',
    'portrait/composition.cpp',
    'portrait/focus.cpp',
    'portrait/measures.cpp',
    'portrait/preset.cpp',
  ) + [embedded_models, embedded_presets],
  'picture': files(
    'picture/blend.cpp',
    'picture/colour.cpp',
    'picture/compare.cpp',
    'picture/crop.cpp',
    'picture/frames.cpp',
    'picture/layer.cpp',
    'picture/lettering.cpp',
    'picture/paint.cpp',
    'picture/paste.cpp',
    'picture/patches.cpp',
    'picture/profiles.cpp',
    'picture/smooth.cpp',
    'segment/backdrop.cpp',
    'segment/classes.cpp',
    'segment/head.cpp',
    'segment/islands.cpp',
    'segment/mesh_parts.cpp',
    'segment/network_segmenter.cpp',
    'segment/palette.cpp',
    'segment/rescue.cpp',
  ),
  'tracking': files(
    'tracking/appearance.cpp',
    'tracking/evidence.cpp',
    'tracking/follower.cpp',
    'tracking/heads.cpp',
    'tracking/motion.cpp',
    'tracking/schedule.cpp',
    'tracking/smoother.cpp',
    'tracking/tracker.cpp',
  ),
}

vision_libs = []
foreach unit, sources : vision_units
  vision_libs += static_library(
    'vision_' + unit,
    sources,
    override_options: as_one_unit,
    dependencies: [pch_deps['common'], vision_deps, json_dep, crypto_dep, dependency('libarchive', include_type: 'system')],
  )
endforeach
vision_dep = declare_dependency(link_with: vision_libs, dependencies: vision_deps)
