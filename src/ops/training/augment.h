// Makes one training example from a stored picture and its labels.
#pragma once

#include <array>
#include <cmath>

#include "core/pixels/pixels.h"
#include "ops/job.h"
#include "ops/lanes.h"

namespace facemill::ops {

/// Three outputs, each a weighted sum of red, green, blue and 1.
using ColourMatrix = std::array<std::array<float, 4>, 3>;

/// In a stored mask, a pixel that has no class.
inline constexpr std::uint8_t unlabelled = 255;

/// The class of the nearest pixel of a u8 mask.
FM_HOST_DEVICE inline std::uint8_t label_at(const Pixels& mask, Point at) {
  const int column = static_cast<int>(std::floor(at.x + 0.5F));
  const int row = static_cast<int>(std::floor(at.y + 0.5F));
  const bool inside = column >= 0 && row >= 0 && column < mask.size.width && row < mask.size.height;
  return inside ? mask.row(row)[column] : unlabelled;
}

/// Which of a source's pixels are written, to be pasted over another's. Without a mask, all are.
struct Stencil {
  Pixels mask;
  Box box;         ///< The labelled pixels in it, and
  int label = -1;  ///< all those of this class.

  FM_HOST_DEVICE bool admits(Point at) const {
    if (mask.data == nullptr) return true;
    const int found = label_at(mask, at);
    const bool in_box = at.x > box.x && at.y > box.y && at.x < box.x + box.width && at.y < box.y + box.height;
    return found == label || (in_box && found != unlabelled);
  }
};

/// Writes a network's f32 input: `source`, warped bilinearly with its edges repeated, then recoloured.
/// Stored pictures have about the input's scale already, so unlike Warp this need not filter.
struct AugmentPicture {
  float* out = nullptr;
  Size size;
  int channels = 3;  ///< Any beyond the third are zero.
  Pixels source;     ///< u8 RGB.
  Affine to_source;
  Stencil stencil;
  ColourMatrix jitter{};    ///< From the source's levels to colours, which are clipped to 0 to 1.
  ColourMatrix to_input{};  ///< From those to the network's numbers.

  FM_HOST_DEVICE Extent extent() const { return {size.width, size.height}; }
  FM_HOST_DEVICE void operator()(Index x, Index y) const {
    const Point at = to_source({static_cast<float>(x), static_cast<float>(y)});
    if (!stencil.admits(at)) return;
    Colour colour = mixed(jitter, sample(at));
    for (float& value : colour) value = within(value, 1);
    colour = mixed(to_input, colour);
    float* pixel = out + (y * size.width + x) * channels;
    for (int c = 0; c < 3 && c < channels; ++c) pixel[c] = colour[c];
    for (int c = 3; c < channels; ++c) pixel[c] = 0;
  }

 private:
  using Colour = std::array<float, 3>;

  FM_HOST_DEVICE static float within(float value, int last) {
    return value > 0 ? std::fmin(value, static_cast<float>(last)) : 0;
  }
  FM_HOST_DEVICE static Colour mixed(const ColourMatrix& matrix, const Colour& in) {
    Colour out{};
    for (int c = 0; c < 3; ++c)
      out[c] = matrix[c][0] * in[0] + matrix[c][1] * in[1] + matrix[c][2] * in[2] + matrix[c][3];
    return out;
  }
  FM_HOST_DEVICE Colour sample(Point at) const {
    const float x = within(at.x, source.size.width - 1);
    const float y = within(at.y, source.size.height - 1);
    const int left = static_cast<int>(x);
    const int top = static_cast<int>(y);
    const float across = x - static_cast<float>(left);
    const float down = y - static_cast<float>(top);
    const auto blend = [&](int row, int c) {
      const std::uint8_t* level = source.row(row) + Index{left} * 3 + c;
      return (1 - across) * static_cast<float>(level[0]) +
             across * static_cast<float>(level[across > 0 ? 3 : 0]);
    };
    Colour colour{};
    for (int c = 0; c < 3; ++c)
      colour[c] = (1 - down) * blend(top, c) + down * blend(down > 0 ? top + 1 : top, c);
    return colour;
  }
};

/// Writes the labels, and perhaps weights, that go with an AugmentPicture. Outside the mask they are -1.
struct AugmentMask {
  float* labels = nullptr;
  float* weights = nullptr;
  Size size;
  Pixels source;  ///< u8 class numbers.
  Affine to_source;
  Stencil stencil;
  const std::uint8_t* renumbering = nullptr;  ///< By class, for a mirror image; else null.
  const float* class_weights = nullptr;

  FM_HOST_DEVICE Extent extent() const { return {size.width, size.height}; }
  FM_HOST_DEVICE void operator()(Index x, Index y) const {
    const Point at = to_source({static_cast<float>(x), static_cast<float>(y)});
    if (!stencil.admits(at)) return;
    std::uint8_t label = label_at(source, at);
    if (label != unlabelled && renumbering != nullptr) label = renumbering[label];
    const Index i = y * size.width + x;
    labels[i] = label == unlabelled ? -1.F : static_cast<float>(label);
    if (weights != nullptr) weights[i] = label == unlabelled ? 0 : class_weights[label];
  }
};

/// NHWC maps with a Gaussian of height 1 around each image's points, a channel for each point.
struct DrawHeatmaps {
  float* out = nullptr;
  const Point* points = nullptr;  ///< images x channels, in the maps' pixels.
  int images = 0;
  Size size;
  int channels = 0;
  float sigma = 1;

  FM_HOST_DEVICE Extent extent() const { return {images * size.area() * channels}; }
  FM_HOST_DEVICE void operator()(Index i, Index /*row*/) const {
    Digits digits(i);
    const int channel = digits.next(channels);
    const Point cell{static_cast<float>(digits.next(size.width)),
                     static_cast<float>(digits.next(size.height))};
    const Point apart = cell - points[digits.rest() * channels + channel];
    const float exponent = dot(apart, apart) / (2 * sigma * sigma);
    // Further out it would give subnormal numbers, which are slow on a CPU.
    out[i] = exponent < 20 ? std::exp(-exponent) : 0;
  }
};

}  // namespace facemill::ops
