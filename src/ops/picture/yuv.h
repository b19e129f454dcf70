// Jobs between a video frame's samples and pictures.
#pragma once

#include <algorithm>

#include "core/pixels/tone_map.h"
#include "core/pixels/yuv.h"
#include "ops/picture/colour.h"
#include "ops/picture/orient.h"

namespace facemill::ops {

/// Copies one plane out of a decoder's surface.
struct UnpackPlane {
  Pixels target;
  Pixels source;
  int channel = 0;
  float gain = 1;

  FM_HOST_DEVICE Extent extent() const { return {target.size.width, target.size.height}; }
  FM_HOST_DEVICE void operator()(Index column, Index row) const {
    const auto x = static_cast<int>(column), y = static_cast<int>(row);
    target.store(x, y, 0, gain * source.load(x, y, channel));
  }
};

/// Averages squares of luma into 8 bits. It works in integers, so that every back end gives the same.
struct ShrinkLuma {
  Pixels target;
  Yuv source;
  int side = 1;

  FM_HOST_DEVICE Extent extent() const { return {target.size.width, target.size.height}; }
  FM_HOST_DEVICE void operator()(Index column, Index row) const {
    const int left = static_cast<int>(column) * side, right = std::min(left + side, source.size.width);
    const int top = static_cast<int>(row) * side, bottom = std::min(top + side, source.size.height);
    int sum = 0;
    for (int y = top; y < bottom; ++y) {
      for (int x = left; x < right; ++x)
        sum += static_cast<int>(source.planes[0].load(x, y, 0)) >> (source.format.depth - 8);
    }
    const int count = (right - left) * (bottom - top);
    target.row(static_cast<int>(row))[column] = static_cast<std::uint8_t>((sum + count / 2) / count);
  }
};

/// The two chroma samples around a pixel along one axis, and the share of the second.
struct ChromaTaps {
  int first = 0;
  int second = 0;
  float share = 0;

  FM_HOST_DEVICE static ChromaTaps at(int pixel, int shift, int samples) {
    const int halves = std::max(2 * pixel + 1 - (1 << shift), 0);  // Of a pixel, from the first sample.
    const int below = halves >> (shift + 1);
    return {below, std::min(below + 1, samples - 1),
            static_cast<float>(halves - (below << (shift + 1))) / static_cast<float>(2 << shift)};
  }
  FM_HOST_DEVICE float mix(float a, float b) const { return a + (b - a) * share; }
};

/// From samples to red, green and blue between 0 and `full_scale`.
struct RgbMatrix {
  float black, neutral, luma_gain, red_gain, blue_gain, green_by_cb, green_by_cr;

  FM_HOST_DEVICE RgbMatrix(const YuvFormat& format, float full_scale)
      : black(format.black()),
        neutral(format.neutral()),
        luma_gain(full_scale / format.luma_span()),
        red_gain(2 * (1 - format.red) * full_scale / format.chroma_span()),
        blue_gain(2 * (1 - format.blue) * full_scale / format.chroma_span()),
        green_by_cb(-blue_gain * format.blue / (1 - format.red - format.blue)),
        green_by_cr(-red_gain * format.red / (1 - format.red - format.blue)) {}

  FM_HOST_DEVICE Rgba operator()(float y, float cb, float cr) const {
    const float grey = (y - black) * luma_gain;
    cb -= neutral;
    cr -= neutral;
    return {grey + red_gain * cr, grey + green_by_cb * cb + green_by_cr * cr, grey + blue_gain * cb};
  }
};

/// `target` is RGB, of the source's size and type.
struct YuvToRgb {
  Pixels target;
  Yuv source;
  RgbMatrix matrix{source.format, target.format.full_scale()};

  FM_HOST_DEVICE Extent extent() const { return {target.size.width, target.size.height}; }
  FM_HOST_DEVICE void operator()(Index column, Index row) const {
    const auto x = static_cast<int>(column), y = static_cast<int>(row);
    const auto across = ChromaTaps::at(x, source.format.x_shift, source.size_of(1).width);
    const auto down = ChromaTaps::at(y, source.format.y_shift, source.size_of(1).height);
    const auto chroma = [&](const Pixels& plane) {
      const auto at = [&](int tap) {
        return down.mix(plane.load(tap, down.first, 0), plane.load(tap, down.second, 0));
      };
      return across.mix(at(across.first), at(across.second));
    };
    const Rgba colour =
        matrix(source.planes[0].load(x, y, 0), chroma(source.planes[1]), chroma(source.planes[2]));
    target.store(x, y, 0, colour.r);
    target.store(x, y, 1, colour.g);
    target.store(x, y, 2, colour.b);
  }
};

/// In place.
struct ToneMap {
  Pixels pixels;
  Transfer transfer = Transfer::pq;
  const float* curves = nullptr;

  FM_HOST_DEVICE Extent extent() const { return {pixels.size.width, pixels.size.height}; }
  FM_HOST_DEVICE void operator()(Index x, Index y) const {
    tone_map_pixel(pixels, static_cast<int>(x), static_cast<int>(y), transfer, curves);
  }
};

/// Stores an upright picture in this orientation. With `marks`, a byte for each block of `target`, those
/// blocks whose byte is 0 are left as they are.
struct RgbToYuv {
  /// Four rows would do to keep the colour of two fields apart.
  static constexpr int block_side = 8;

  Yuv target;
  Pixels source;
  int orientation = 1;
  Pixels marks;

  /// A call writes one chroma sample and its pixels' luma.
  FM_HOST_DEVICE Extent extent() const { return {target.size_of(1).width, target.size_of(1).height}; }
  FM_HOST_DEVICE void operator()(Index column, Index row) const {
    const YuvFormat& format = target.format;
    const int left = static_cast<int>(column) << format.x_shift, top = static_cast<int>(row)
                                                                       << format.y_shift;
    if (marks.data != nullptr && marks.row(top / block_side)[left / block_side] == 0) return;
    const int right = std::min(left + (1 << format.x_shift), target.size.width);
    const int bottom = std::min(top + (1 << format.y_shift), target.size.height);
    float bluer = 0, redder = 0;
    for (int y = top; y < bottom; ++y) {
      for (int x = left; x < right; ++x) {
        const PixelPosition at = upright_position({x, y}, source.size, orientation);
        const Rgba hue = on_white(load_colour(source, at.x, at.y));
        const float grey = hue.g + format.red * (hue.r - hue.g) + format.blue * (hue.b - hue.g);
        put(0, x, y, format.black() + grey * format.luma_span());
        bluer += hue.b - grey;
        redder += hue.r - grey;
      }
    }
    const float gain = format.chroma_span() / static_cast<float>(2 * (right - left) * (bottom - top));
    const auto x = static_cast<int>(column), y = static_cast<int>(row);
    put(1, x, y, format.neutral() + gain * bluer / (1 - format.blue));
    put(2, x, y, format.neutral() + gain * redder / (1 - format.red));
  }

  FM_HOST_DEVICE void put(int plane, int x, int y, float value) const {
    target.planes[plane].store(x, y, 0, std::min(value, target.format.level(256) - 1));
  }
};

}  // namespace facemill::ops
