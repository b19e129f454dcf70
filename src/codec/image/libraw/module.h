// What facemill-libraw.so offers. It is a module so that LibRaw and OpenMP are loaded only for raw files.
#pragma once

#include <string>

#include "core/bytes.h"
#include "core/pixels/image.h"

namespace facemill::image {

struct RawFile {
  std::string camera;  ///< Its make and model, as far as the file tells.
  bool is_open = false;
  bool has_colours = false;  ///< Whether LibRaw knows which colours this camera's samples stand for.
  Size size;                 ///< Of a development, as it is stored.
  int orientation = 1;       ///< As in EXIF.
  Bytes preview;             ///< The camera's own JPEG, if there is one.
  Bytes xmp;
};

struct LibRawModule {
  /// Reads no samples.
  RawFile (*describe)(ByteView file);
  /// Gives 8-bit sRGB, as it is stored. It has no owner if the file is damaged.
  Image (*develop)(ByteView file);
};

}  // namespace facemill::image
