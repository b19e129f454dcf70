// What facemill-opencv.so offers. It is a module since Debian's imgcodecs takes 0.13 s to load.
#pragma once

#include "core/bytes.h"
#include "core/pixels/image.h"

namespace facemill::image {

struct OpenCvModule {
  /// The pixels as they are stored, red first, and as near to `wanted` as OpenCV comes. They have no owner if
  /// the file cannot be decoded.
  Image (*decode)(ByteView file, PixelFormat wanted);
};

}  // namespace facemill::image
