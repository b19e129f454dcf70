// Sharpness: how large a patch's second differences are beside its first. Blur takes more from the second,
// while brightness and contrast change both alike.
#pragma once

#include <algorithm>

#include "ops/job.h"

namespace facemill::ops {

/// Sums over some pixels of a patch.
struct Detail {
  float first = 0;  ///< These two are of squared differences, along x and y together.
  float second = 0;
  float light = 0;
  float squared_light = 0;
  float burnt = 0;  ///< How many are white.
};

/// Each runs from 0 to 1.
struct Clarity {
  float sharpness = 0;  ///< It is 0 for a flat patch or a smooth ramp, and 1 for edges one pixel wide.
  float highlight = 0;  ///< The mean and two deviations, which vary less with the skin than the mean does.
  float burnt = 0;      ///< The share that is white.
};

/// Sums each column of square grey patches, which lie back to back, leaving out their outermost pixels.
struct ColumnDetail {
  const float* patches = nullptr;
  int side = 0;
  Index count = 0;
  Detail* columns = nullptr;  ///< `side - 2` for each patch.

  FM_HOST_DEVICE Extent extent() const { return {side - 2, count}; }

  FM_HOST_DEVICE void operator()(Index column, Index patch) const {
    Detail sum;
    for (int y = 1; y + 1 < side; ++y) {
      const float* pixel = patches + (patch * side + y) * side + column + 1;
      const float left = pixel[0] - pixel[-1];
      const float right = pixel[1] - pixel[0];
      const float up = pixel[0] - pixel[-side];
      const float down = pixel[side] - pixel[0];
      sum.first += right * right + down * down;
      sum.second += (right - left) * (right - left) + (down - up) * (down - up);
      sum.light += pixel[0];
      sum.squared_light += pixel[0] * pixel[0];
      sum.burnt += pixel[0] > 0.97F ? 1.F : 0.F;
    }
    columns[patch * (side - 2) + column] = sum;
  }
};

/// Totals each patch's columns.
struct Sharpness {
  const Detail* columns = nullptr;
  int side = 0;
  Index count = 0;
  Clarity* clarity = nullptr;

  FM_HOST_DEVICE Extent extent() const { return {count}; }

  FM_HOST_DEVICE void operator()(Index patch, Index /*y*/) const {
    // Counting a grey level's step at every pixel keeps the rounding of a flat patch from passing for detail.
    Detail sum{.first = static_cast<float>(side * side) / (255.F * 255.F)};
    for (int column = 0; column < side - 2; ++column) {
      const Detail& own = columns[patch * (side - 2) + column];
      sum = {sum.first + own.first, sum.second + own.second, sum.light + own.light,
             sum.squared_light + own.squared_light, sum.burnt + own.burnt};
    }
    const auto pixels = static_cast<float>((side - 2) * (side - 2));
    const float mean = sum.light / pixels;
    const float deviation = std::sqrt(std::max(0.F, sum.squared_light / pixels - mean * mean));
    clarity[patch] = {std::min(1.F, std::sqrt(sum.second / (2 * sum.first))),
                      std::min(1.F, mean + 2 * deviation), sum.burnt / pixels};
  }
};

}  // namespace facemill::ops
