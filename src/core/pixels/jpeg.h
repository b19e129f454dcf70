// What a back end hands to the host's JPEG patcher.
#pragma once

#include <vector>

#include "core/pixels/image.h"

namespace facemill {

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
