// Jobs that pick the changed MCUs out of a JPEG's picture.
#pragma once

#include <algorithm>

#include "core/pixels/jpeg.h"
#include "ops/picture/orient.h"

namespace facemill::ops {

/// Gives each MCU a byte that is 0 unless some pixel of the upright u8 mask under it is not.
struct MarkMcus {
  Pixels marks;
  Pixels mask;
  McuGrid grid;

  FM_HOST_DEVICE Extent extent() const { return {marks.size.width, marks.size.height}; }
  FM_HOST_DEVICE void operator()(Index column, Index row) const {
    const PixelPosition first{static_cast<int>(column) * grid.mcu.width,
                              static_cast<int>(row) * grid.mcu.height};
    const PixelPosition last{std::min(first.x + grid.mcu.width, grid.picture.width) - 1,
                             std::min(first.y + grid.mcu.height, grid.picture.height) - 1};
    const PixelPosition a = upright_position(first, mask.size, grid.orientation);
    const PixelPosition b = upright_position(last, mask.size, grid.orientation);
    std::uint8_t any = 0;
    for (int y = std::min(a.y, b.y); y <= std::max(a.y, b.y); ++y) {
      const std::uint8_t* const line = mask.row(y);
      for (int x = std::min(a.x, b.x), end = std::max(a.x, b.x); x <= end; ++x) any |= line[x];
    }
    marks.row(static_cast<int>(row))[column] = any;
  }
};

/// Makes `JpegPatch::packed` from an upright picture. The last MCU fills what is left of the last row.
struct PackMcus {
  Pixels target;
  Pixels source;
  const int* mcus = nullptr;
  int count = 0;
  McuGrid grid;

  /// A call copies one row of one MCU.
  FM_HOST_DEVICE Extent extent() const { return {target.size.width / grid.mcu.width, target.size.height}; }
  FM_HOST_DEVICE void operator()(Index column, Index y) const {
    const auto [width, height] = grid.mcu;
    const int row = static_cast<int>(y);
    const int mcu =
        mcus[std::min(row / height * McuGrid::packed_columns + static_cast<int>(column), count - 1)];
    const int columns = grid.size().width;
    const PixelPosition first{mcu % columns * width,
                              std::min(mcu / columns * height + row % height, grid.picture.height - 1)};
    const auto offset_of = [&](int x) {
      const PixelPosition at = upright_position({x, first.y}, source.size, grid.orientation);
      return (Index{at.y} * source.size.width + at.x) * source.format.bytes();
    };
    const int bytes = source.format.bytes();
    const Index step = offset_of(first.x + 1) - offset_of(first.x);
    const int last = grid.picture.width - 1 - first.x;
    const auto* const from = static_cast<const std::uint8_t*>(source.data) + offset_of(first.x);
    auto* const to =
        static_cast<std::uint8_t*>(target.data) + (y * target.size.width + column * width) * bytes;
    for (int i = 0; i < bytes; ++i) {
      for (int x = 0, end = width; x < end; ++x) to[x * bytes + i] = from[std::min(x, last) * step + i];
    }
  }
};

}  // namespace facemill::ops
