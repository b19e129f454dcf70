#pragma once

#include "core/geometry.h"

namespace facemill::ops {

/// A rectangle of whole pixels. `right` and `bottom` are one past the last.
struct Region {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  FM_HOST_DEVICE Size size() const { return {right - left, bottom - top}; }
  bool empty() const { return right <= left || bottom <= top; }
  bool overlaps(const Region& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
};

}  // namespace facemill::ops
