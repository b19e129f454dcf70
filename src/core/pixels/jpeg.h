// What back ends and the JPEG codec hand to each other.
#pragma once

#include <vector>

#include "core/bytes.h"
#include "core/pixels/image.h"

namespace facemill {

/// A complete baseline JPEG of one or three components, as the file stores it (before EXIF orientation).
struct EncodedJpeg {
  ByteView bytes;
  Size size;
  int channels = 3;
};

/// u8 RGB pixels that are to become a baseline JPEG.
struct JpegRequest {
  Pixels pixels;
  int quality = 95;

  /// 4:2:0 rather than 4:4:4. Beyond the default quality, halved colour would be the largest loss left.
  bool halves_colour() const { return quality <= 95; }
};

/// A JPEG's MCUs, the rectangles that it codes one by one, counted row by row as they are stored.
struct McuGrid {
  Size picture;  ///< As it is stored.
  Size mcu;
  int orientation = 1;

  /// Few enough for MCUs that are packed side by side to stay within JPEG's 65,500 pixels a side.
  static constexpr int packed_columns = 1024;

  FM_HOST_DEVICE Size size() const {
    return {static_cast<int>(ceil_div(picture.width, mcu.width)),
            static_cast<int>(ceil_div(picture.height, mcu.height))};
  }
  /// The size of a picture that packs so many of them.
  Size packing(Index count) const {
    return {static_cast<int>(count < packed_columns ? count : packed_columns) * mcu.width,
            static_cast<int>(ceil_div(count, packed_columns)) * mcu.height};
  }
};

/// New pixels for some of a JPEG's MCUs.
struct JpegPatch {
  std::vector<int> mcus;
  Image packed;  ///< u8 or u16, in that order. An MCU that reaches beyond the picture repeats its edge.
};

}  // namespace facemill
