#pragma once

#include "core/pixels/pixels.h"
#include "ops/job.h"

namespace facemill::ops {

struct PixelPosition {
  int x = 0;
  int y = 0;
};

/// Where a pixel of the upright picture is stored, in a picture of size `stored`.
FM_HOST_DEVICE inline PixelPosition stored_position(PixelPosition at, Size stored, int orientation) {
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  if (swaps_axes(orientation)) at = {at.y, at.x};
  return {from_right ? stored.width - 1 - at.x : at.x, from_bottom ? stored.height - 1 - at.y : at.y};
}

/// The other way. Only the quarter turns, 6 and 8, are not their own inverses.
FM_HOST_DEVICE inline PixelPosition upright_position(PixelPosition at, Size upright, int orientation) {
  return stored_position(at, upright, orientation == 6 ? 8 : orientation == 8 ? 6 : orientation);
}

/// Turns stored pixels upright, exactly. `target` has the source's format and its `upright_size`.
struct Orient {
  Pixels target;
  Pixels source;
  int orientation = 1;  ///< EXIF's, 1 to 8.

  FM_HOST_DEVICE Extent extent() const { return {target.size.width, target.size.height}; }
  FM_HOST_DEVICE void operator()(Index x, Index y) const {
    const PixelPosition at =
        stored_position({static_cast<int>(x), static_cast<int>(y)}, source.size, orientation);
    const int bytes = source.format.bytes();
    const auto* from =
        static_cast<const std::uint8_t*>(source.data) + (Index{at.y} * source.size.width + at.x) * bytes;
    auto* to = static_cast<std::uint8_t*>(target.data) + (y * target.size.width + x) * bytes;
    for (int i = 0; i < bytes; ++i) to[i] = from[i];
  }
};

}  // namespace facemill::ops
