# Debian ships OpenCV's .pc file only with the whole of OpenCV, so the core module is also looked for by itself.
opencv_package = dependency('opencv5', 'opencv4', method: 'pkg-config', required: false, include_type: 'system')
opencv_headers = declare_dependency(compile_args: ['-isystem/usr/include/opencv5', '-isystem/usr/include/opencv4'])
opencv_folders = []
if opencv_package.found()
  opencv_headers = opencv_package.partial_dependency(compile_args: true)
  opencv_folders = opencv_package.get_variable('libdir')
endif
opencv_core = declare_dependency(dependencies: [opencv_headers, cpp.find_library('opencv_core', dirs: opencv_folders)])

module_parts += {
  'opencv': {
    'sources': files('image/opencv/module.cpp'),
    'include_directories': include_directories('..'),
    'dependencies': [
      opencv_core,
      cpp.find_library('opencv_imgcodecs', dirs: opencv_folders),
      cpp.find_library('opencv_imgproc', dirs: opencv_folders),
    ],
  },
}

module_parts += {
  'libraw': {
    'sources': files('image/libraw/module.cpp'),
    'include_directories': include_directories('..'),
    'dependencies': dependency('libraw_r', version: '>=0.20', include_type: 'system').partial_dependency(link_args: true),
  },
}

ffmpeg_libraries = []
has_video = true
ffmpeg_versions = {
  'libavformat': '59.27',
  'libavcodec': '59.37',
  'libavutil': '57.28',
  'libswresample': '4.7',
  'libswscale': '6.7',
}
foreach name, version : ffmpeg_versions
  found = dependency(name, version: '>=' + version, required: get_option('video'), include_type: 'system')
  ffmpeg_libraries += found
  has_video = has_video and found.found()
endforeach
video_flag = '-DFACEMILL_VIDEO=@0@'.format(has_video.to_int())
if has_video
  module_parts += {
    'ffmpeg': {
      'sources': files(
        'video/ffmpeg/byte_io.cpp',
        'video/ffmpeg/card.cpp',
        'video/ffmpeg/containers.cpp',
        'video/ffmpeg/decoder.cpp',
        'video/ffmpeg/demuxer.cpp',
        'video/ffmpeg/encoders.cpp',
        'video/ffmpeg/frame.cpp',
        'video/ffmpeg/light_levels.cpp',
        'video/ffmpeg/module.cpp',
        'video/ffmpeg/muxer.cpp',
        'video/ffmpeg/reader.cpp',
        'video/ffmpeg/sound.cpp',
        'video/ffmpeg/sound_log.cpp',
        'video/ffmpeg/sound_converter.cpp',
        'video/ffmpeg/writer.cpp',
      ),
      'dependencies': [core_deps, ffmpeg_libraries],
    },
  }
endif

codec_libraries = [
  opencv_core,
  cpp.find_library('csv'),
  cpp.find_library('gif'),
  json_dep,
  dependency('dl'),
  dependency('libtiff-4', version: '>=4.5', include_type: 'system'),
  dependency('libheif', version: '>=1.15', include_type: 'system'),
]
foreach name : ['lcms2', 'libarchive', 'libdeflate', 'libjpeg', 'libjxl', 'libpng', 'libwebp', 'libwebpdemux', 'libwebpmux', 'pugixml', 'yaml-cpp']
  codec_libraries += dependency(name, include_type: 'system')
endforeach

codec_deps = [core_dep]
codec_units = {
  'image': files(
    'image/colour.cpp',
    'image/convert.cpp',
    'image/decode.cpp',
    'image/encode.cpp',
    'image/exif.cpp',
    'image/format.cpp',
    'image/hdr.cpp',
    'image/opencv/complaints.cpp',
    'image/opencv/loader.cpp',
    'image/xmp.cpp',
    'image/series.cpp',
    'tar/compression.cpp',
    'tar/member_reader.cpp',
    'tar/scan.cpp',
    'tar/tar.cpp',
    'video/clip.cpp',
  ),
  'jpeg': files(
    'image/formats/bare_jpeg.cpp',
    'image/formats/jpeg.cpp',
    'image/formats/jpeg_patch.cpp',
    'image/formats/jpeg_probe.cpp',
    'image/formats/libjpeg.cpp',
  ),
  'formats': files(
    'image/formats/bmp.cpp',
    'image/formats/deflate.cpp',
    'image/formats/gif.cpp',
    'image/formats/heif.cpp',
    'image/formats/iso_boxes.cpp',
    'image/formats/jpeg2000.cpp',
    'image/formats/jpeg_xl.cpp',
    'image/formats/png_read.cpp',
    'image/formats/png_write.cpp',
    'image/formats/pnm.cpp',
    'image/formats/raw.cpp',
    'image/formats/tiff_read.cpp',
    'image/formats/tiff_write.cpp',
    'image/formats/webp.cpp',
  ),
  'labels': files(
    'labels/coco.cpp',
    'labels/csv.cpp',
    'labels/cvat.cpp',
    'labels/cvat_read.cpp',
    'labels/label_studio.cpp',
    'labels/label_studio_read.cpp',
    'labels/labels.cpp',
    'labels/rdf.cpp',
    'labels/table.cpp',
    'labels/xmp_regions.cpp',
    'labels/yolo.cpp',
  ),
}

# At -O2, GCC vectorises only loops whose length it knows; the PNG filters need more.
# With this flag the units cannot share the precompiled header.
codec_args = [video_flag, cpp.get_supported_arguments('-fvect-cost-model=dynamic')]
codec_libs = []
foreach unit, sources : codec_units
  codec_libs += static_library(
    'codec_' + unit,
    sources,
    cpp_args: codec_args,
    override_options: as_one_unit,
    dependencies: [codec_deps, codec_libraries],
  )
endforeach
codec_dep = declare_dependency(
  compile_args: video_flag,
  link_with: codec_libs,
  # See image/opencv/complaints.cpp.
  link_args: ['-Wl,--export-dynamic-symbol=jpeg_std_error', '-Wl,--export-dynamic-symbol=png_create_read_struct'],
  dependencies: codec_deps,
)
