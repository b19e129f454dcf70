# Debian ships opencv4.pc only with the whole of OpenCV, so the core module is also looked for by itself.
opencv_package = dependency('opencv4', method: 'pkg-config', required: false, include_type: 'system')
opencv_headers = declare_dependency(compile_args: ['-isystem', '/usr/include/opencv4'])
opencv_folders = []
if opencv_package.found()
  opencv_headers = opencv_package.partial_dependency(compile_args: true)
  opencv_folders = opencv_package.get_variable('libdir')
endif
opencv_version = []
foreach part : ['MAJOR', 'MINOR']
  opencv_version += cpp.get_define(
    'CV_VERSION_' + part,
    prefix: '#include <opencv2/core/version.hpp>',
    dependencies: opencv_headers,
  ).to_int()
endforeach
imgcodecs_library = 'libopencv_imgcodecs.so.@0@'.format(opencv_version[0] * 100 + opencv_version[1])

image_libraries = [
  opencv_headers,
  cpp.find_library('opencv_core', dirs: opencv_folders),
  cpp.find_library('gif'),
  dependency('dl'),
  dependency('libtiff-4', version: '>=4.5', include_type: 'system'),
  dependency('libheif', version: '>=1.15', include_type: 'system'),
]
foreach name : ['lcms2', 'libdeflate', 'libjpeg', 'libpng', 'libwebp', 'libwebpdemux', 'libwebpmux']
  image_libraries += dependency(name, include_type: 'system')
endforeach

image_lib = static_library(
  'image',
  'bmp.cpp',
  'colour.cpp',
  'convert.cpp',
  'decode.cpp',
  'deflate.cpp',
  'encode.cpp',
  'exif.cpp',
  'format.cpp',
  'gif.cpp',
  'heif.cpp',
  'jpeg.cpp',
  'jpeg_patch.cpp',
  'jpeg_probe.cpp',
  'jpeg_tail.cpp',
  'libjpeg.cpp',
  'png_read.cpp',
  'png_write.cpp',
  'tiff_read.cpp',
  'tiff_write.cpp',
  'webp.cpp',
  cpp_args: [
    '-DFACEMILL_IMGCODECS_LIBRARY="@0@"'.format(imgcodecs_library),
    # At -O2, GCC vectorises only loops whose length it knows; the PNG filters need more.
    cpp.get_supported_arguments('-fvect-cost-model=dynamic'),
  ],
  dependencies: [core_dep, image_libraries],
)
image_dep = declare_dependency(link_with: image_lib, dependencies: core_dep)
