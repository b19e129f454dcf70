// Resizing, warping and normalising in one pass: every resampling in the program is this job.
#pragma once

#include <array>

#include "core/pixels.h"
#include "ops/job.h"

namespace facemill::ops {

/// Pillow's filters. All but `nearest` widen by the factor of shrinking, so that nothing aliases.
enum class Filter : std::uint8_t { nearest, box, bilinear, bicubic, lanczos };

/// What lies outside the source.
enum class Border : std::uint8_t {
  edge,    ///< The nearest source pixel.
  mirror,  ///< The source, reflected about its outermost pixel centres.
  fill,    ///< `Warp::fill`, blended in by the filter like any pixel.
  skip,    ///< Taps outside are dropped and the rest reweighted, as in Pillow; `Warp::fill` is used for
           ///< pixels whose own centre lies outside the source's frame.
};

/// How a network or a tensor wants its numbers: channel c holds colour[c] * scale[c] + offset[c], where
/// colour is sRGB from 0 to 1, flattened onto white, in the order given.
struct Normalisation {
  enum class Order : std::uint8_t { rgb, bgr, grey };

  Order order = Order::rgb;
  std::array<float, 3> scale{1, 1, 1};
  std::array<float, 3> offset{};
  bool planar = false;  ///< Channel by channel (CHW) instead of interleaved.
};

/// Fills `target` from `source`, resampling alpha premultiplied.
/// Without `normalise`, the target gets the source's colours in its own format, scaled to its range.
/// With it, the target is f16 or f32 and gets `normalisation`'s numbers; channels beyond those are zero.
struct Warp {
  Pixels target;
  Pixels source;
  Affine to_source;  ///< From target to source coordinates.
  Filter filter = Filter::bilinear;
  Border border = Border::edge;
  std::array<float, 4> fill{0, 0, 0, 1};  ///< RGBA, 0 to 1.
  ColourTable to_srgb;                    ///< Applied after resampling, if it has entries.
  bool normalise = false;
  Normalisation normalisation;

  FM_HOST_DEVICE Extent extent() const { return {target.size.width, target.size.height}; }
  FM_HOST_DEVICE void operator()(Index x, Index y) const;
};

}  // namespace facemill::ops
