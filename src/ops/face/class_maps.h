// From a network's maps, one for each class or point, to masks and coordinates.
#pragma once

#include <algorithm>
#include <array>

#include "core/pixels/pixels.h"
#include "ops/job.h"
#include "ops/region.h"

namespace facemill::ops {

/// A stack of maps, planar or interleaved.
struct Maps {
  const float* data = nullptr;
  Size size;
  int count = 0;
  bool planar = true;

  FM_HOST_DEVICE float at(int map, int x, int y) const {
    const Index cell = Index{y} * size.width + x;
    return data[planar ? map * size.area() + cell : cell * count + map];
  }
};

/// One bit for each of 256 classes.
struct ClassBits {
  std::array<std::uint32_t, 8> words{};

  void set(unsigned number) { words[number / 32] |= 1U << number % 32; }
  FM_HOST_DEVICE bool has(unsigned number) const { return (words[number / 32] >> number % 32 & 1U) != 0; }
};

/// Finds where each map is highest, in cells, to a fraction of one.
struct FindPeaks {
  Maps maps;
  Point* peaks = nullptr;

  FM_HOST_DEVICE Extent extent() const { return {maps.count}; }

  FM_HOST_DEVICE void operator()(Index index, Index /*y*/) const {
    const int map = static_cast<int>(index);
    int column = 0;
    int row = 0;
    float top = maps.at(map, 0, 0);
    for (int y = 0; y < maps.size.height; ++y) {
      for (int x = 0; x < maps.size.width; ++x) {
        if (maps.at(map, x, y) > top) {
          top = maps.at(map, x, y);
          column = x;
          row = y;
        }
      }
    }
    Point peak{static_cast<float>(column), static_cast<float>(row)};
    if (column > 0 && column + 1 < maps.size.width) {
      peak.x += vertex(maps.at(map, column - 1, row), top, maps.at(map, column + 1, row));
    }
    if (row > 0 && row + 1 < maps.size.height) {
      peak.y += vertex(maps.at(map, column, row - 1), top, maps.at(map, column, row + 1));
    }
    peaks[index] = peak;
  }

 private:
  /// Of the parabola through three neighbours, from the middle one.
  FM_HOST_DEVICE static float vertex(float before, float top, float after) {
    const float bend = 2 * top - before - after;
    return bend > 0 ? (after - before) / (2 * bend) : 0.F;
  }
};

/// Writes maps as a picture's colours, each from 0 to 1 after its scale and offset. They may be larger than
/// it.
struct MapsToPicture {
  Pixels target;  ///< Of as many channels as there are maps.
  Maps maps;
  std::array<float, 3> scale{1, 1, 1};
  std::array<float, 3> offset{};
  bool blue_first = false;

  FM_HOST_DEVICE Extent extent() const { return {target.size.width, target.size.height}; }

  FM_HOST_DEVICE void operator()(Index column, Index row) const {
    const int x = static_cast<int>(column);
    const int y = static_cast<int>(row);
    for (int map = 0; map < maps.count; ++map)
      target.store(x, y, blue_first ? maps.count - 1 - map : map,
                   (maps.at(map, x, y) * scale[map] + offset[map]) * target.format.full_scale());
  }
};

/// Writes the probability of the chosen classes, 0 to 255, for each cell. A lone map is class 1's of two.
struct ClassCoverage {
  std::uint8_t* target = nullptr;
  Maps maps;
  bool logits = false;
  ClassBits chosen;  ///< By the model's own order of classes.

  FM_HOST_DEVICE Extent extent() const { return {maps.size.width, maps.size.height}; }

  FM_HOST_DEVICE void operator()(Index column, Index row) const {
    const int x = static_cast<int>(column);
    const int y = static_cast<int>(row);
    const float probability = maps.count == 1 ? of_two(maps.at(0, x, y)) : of_many(x, y);
    store_element(target, DataType::u8, row * maps.size.width + column, 255 * probability);
  }

 private:
  FM_HOST_DEVICE float of_two(float value) const {
    const float second = logits ? 1 / (1 + std::exp(-value)) : value;
    return (chosen.has(0) ? 1 - second : 0.F) + (chosen.has(1) ? second : 0.F);
  }

  FM_HOST_DEVICE float of_many(int x, int y) const {
    float top = maps.at(0, x, y);
    for (int c = 1; c < maps.count; ++c) top = std::max(top, maps.at(c, x, y));
    float all = 0;
    float wanted = 0;
    for (int c = 0; c < maps.count; ++c) {
      const float weight = logits ? std::exp(maps.at(c, x, y) - top) : maps.at(c, x, y);
      all += weight;
      wanted += chosen.has(c) ? weight : 0.F;
    }
    return logits ? wanted / all : wanted;
  }
};

/// Within `region` of a mask, writes the number of the class whose map, read bilinearly, is highest. Pixels
/// that the maps do not reach, or whose number is 0, keep their value.
struct PickClass {
  Pixels target;
  Region region;
  Maps maps;
  Affine to_maps;
  float even = 0;  ///< A lone map means class 1 above this value, and else class 0.
  const std::uint8_t* numbers = nullptr;

  FM_HOST_DEVICE Extent extent() const { return {region.size().width, region.size().height}; }

  FM_HOST_DEVICE void operator()(Index column, Index row) const {
    const int x = region.left + static_cast<int>(column);
    const int y = region.top + static_cast<int>(row);
    const Point p = to_maps({static_cast<float>(x), static_cast<float>(y)});
    const Between across(p.x, maps.size.width);
    const Between down(p.y, maps.size.height);
    if (!across.inside || !down.inside) return;

    int best = 0;
    float top = maps.count == 1 ? even : read(0, across, down);
    for (int c = 1; c < std::max(maps.count, 2); ++c) {
      const float value = read(maps.count == 1 ? 0 : c, across, down);
      if (value > top) {
        top = value;
        best = c;
      }
    }
    if (numbers[best] != 0) target.row(y)[x] = numbers[best];
  }

 private:
  /// The two cells round a position on an axis.
  struct Between {
    bool inside;
    int low = 0;
    int high = 0;
    float share = 0;  ///< The higher one's.

    FM_HOST_DEVICE Between(float at, int size)
        : inside(at >= -0.5F && at <= static_cast<float>(size) - 0.5F) {
      if (!inside || at < 0) return;
      low = static_cast<int>(at);
      high = std::min(low + 1, size - 1);
      share = at - static_cast<float>(low);
    }
    FM_HOST_DEVICE float mix(float at_low, float at_high) const {
      return at_low + (at_high - at_low) * share;
    }
  };

  FM_HOST_DEVICE float read(int map, const Between& across, const Between& down) const {
    return down.mix(across.mix(maps.at(map, across.low, down.low), maps.at(map, across.high, down.low)),
                    across.mix(maps.at(map, across.low, down.high), maps.at(map, across.high, down.high)));
  }
};

/// Turns a mask of class numbers into one that is 255 for the chosen classes and 0 for the rest.
struct SelectClasses {
  Pixels mask;
  ClassBits chosen;

  FM_HOST_DEVICE Extent extent() const { return {mask.size.width, mask.size.height}; }

  FM_HOST_DEVICE void operator()(Index x, Index y) const {
    std::uint8_t& value = mask.row(static_cast<int>(y))[x];
    value = chosen.has(value) ? 255 : 0;
  }
};

}  // namespace facemill::ops
