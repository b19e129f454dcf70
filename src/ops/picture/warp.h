// Resizing, warping and normalising in one pass: every resampling in the program is this job.
#pragma once

#include <array>

#include "ops/job.h"
#include "ops/picture/sampler.h"

namespace facemill::ops {

/// How a network or a tensor wants its numbers: channel c holds colour[c] * scale[c] + offset[c], where
/// colour is sRGB from 0 to 1, flattened onto white, in the order given.
struct Normalisation {
  enum class Order : std::uint8_t { rgb, bgr, grey };

  Order order = Order::rgb;
  std::array<float, 3> scale{1, 1, 1};
  std::array<float, 3> offset{};
  bool planar = false;  ///< Channel by channel (CHW) instead of interleaved.

  bool operator==(const Normalisation&) const = default;
};

/// Fills `target` from `source` by Sampler's rule: the filter is separable along the source's axes and
/// widened by the factor of shrinking along each, and alpha is resampled premultiplied. Without `normalise`,
/// the target gets the source's colours in its own format, as `store_colour` writes them. With it, the target
/// is f16 or f32 and gets `normalisation`'s numbers; channels beyond those are zero.
struct Warp {
  Pixels target;
  Pixels source;
  Affine to_source;  ///< From target to source coordinates.
  Filter filter = Filter::bilinear;
  Border border = Border::edge;
  std::array<float, 4> fill{0, 0, 0, 1};  ///< RGBA in the source's colours, 0 to 1, not premultiplied.
  ColourTable to_srgb;                    ///< Applied after resampling, if it has entries.
  bool normalise = false;
  Normalisation normalisation;

  FM_HOST_DEVICE Extent extent() const { return {target.size.width, target.size.height}; }
  FM_HOST_DEVICE void operator()(Index x, Index y) const {
    store(static_cast<int>(x), static_cast<int>(y), sampler()(static_cast<int>(x), static_cast<int>(y)));
  }

  FM_HOST_DEVICE Sampler sampler() const {
    return {source, to_source, filter, border, premultiplied(fill[0], fill[1], fill[2], fill[3])};
  }

  /// Everything that follows resampling.
  FM_HOST_DEVICE void store(int x, int y, Rgba colour) const {
    if (to_srgb.entries != nullptr) colour = look_up(to_srgb, colour);
    if (normalise) {
      store_numbers(x, y, on_white(colour));
    } else {
      store_colour(target, x, y, colour);
    }
  }

 private:
  FM_HOST_DEVICE void store_numbers(int x, int y, Rgba colour) const {
    using Order = Normalisation::Order;
    const Index first = normalisation.planar ? Index{y} * target.size.width + x : target.index(x, y);
    const Index stride = normalisation.planar ? target.size.area() : 1;
    const auto put = [&](int c, float number) {
      store_element(target.data, target.format.type, first + c * stride, number);
    };
    colour = {saturate(colour.r), saturate(colour.g), saturate(colour.b), 1};
    const Order order = normalisation.order;
    const int colours = order == Order::grey ? 1 : 3;
    const float leading = order == Order::grey ? luma(colour) : order == Order::bgr ? colour.b : colour.r;
    put(0, leading * normalisation.scale[0] + normalisation.offset[0]);
    if (colours == 3) {
      put(1, colour.g * normalisation.scale[1] + normalisation.offset[1]);
      put(2, (order == Order::bgr ? colour.r : colour.b) * normalisation.scale[2] + normalisation.offset[2]);
    }
    for (int c = colours; c < target.format.channels; ++c) put(c, 0);
  }
};

}  // namespace facemill::ops
