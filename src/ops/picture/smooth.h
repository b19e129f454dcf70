// Averages over neighbourhoods: the Gaussian, the median, and the guided filter of He, Sun and Tang.
#pragma once

#include "ops/job.h"
#include "ops/picture/sampler.h"

namespace facemill::ops {

/// Convolves f32 pixels of any number of channels along one axis, mirrored at the ends. Where the format has
/// alpha, it weights the colours. `target` is like `source`, and is not `source`.
struct Convolve {
  static constexpr int radius = 6;

  Pixels target;
  Pixels source;
  bool vertical = false;
  std::array<float, 2 * radius + 1> weights{};  ///< They sum to 1.

  FM_HOST_DEVICE Extent extent() const {
    return {Index{source.size.width} * source.format.channels, source.size.height};
  }
  FM_HOST_DEVICE void operator()(Index element, Index row) const {
    const int channels = source.format.channels;
    const int x = static_cast<int>(element) / channels;
    const int channel = static_cast<int>(element) - x * channels;
    const int y = static_cast<int>(row);
    const bool weighted = source.format.has_alpha() && channel != channels - 1;
    const float* line =
        static_cast<const float*>(source.data) + (vertical ? source.index(x, 0) : source.index(0, y));
    const Index stride = vertical ? source.index(0, 1) : channels;
    const int first = (vertical ? y : x) - radius;
    const int length = vertical ? source.size.height : source.size.width;
    float sum = 0;
    if (!weighted && first >= 0 && first + 2 * radius < length) {
      const float* value = line + first * stride + channel;
      for (int k = 0; k <= 2 * radius; ++k, value += stride) sum += weights[k] * *value;
      target.row<float>(y)[element] = sum;
      return;
    }
    float total = 0;
    for (int k = 0; k <= 2 * radius; ++k) {
      const float* pixel = line + border_index(Border::mirror, first + k, length) * stride;
      const float weight = weighted ? weights[k] * pixel[channels - 1] : weights[k];
      sum += weight * pixel[channel];
      total += weight;
    }
    target.row<float>(y)[element] = total > 0 ? sum / total : 0.F;
  }
};

/// The lower median of each channel of a small u8 picture, into one pixel of the same format.
struct Median {
  Pixels target;
  Pixels source;

  FM_HOST_DEVICE Extent extent() const { return {source.format.channels, 1}; }
  FM_HOST_DEVICE void operator()(Index channel, Index /*row*/) const {
    const std::uint8_t* values = source.row(0) + channel;
    const Index count = source.size.area();
    int median = 0;
    for (int bit = 128; bit > 0; bit /= 2) {
      Index below = 0;
      for (Index i = 0; i < count; ++i) below += values[i * source.format.channels] < median + bit ? 1 : 0;
      if (2 * below < count) median += bit;
    }
    target.row(0)[channel] = static_cast<std::uint8_t>(median);
  }
};

/// What the guided filter averages, from a guide (r, g, b) and a mask m, as f32 channels:
/// r, g, b, m, rm, gm, bm, rr, rg, rb, gg, gb, bb.
struct GuideMoments {
  static constexpr int channels = 13;

  Pixels target;
  Pixels guide;  ///< Of the target's size, as `mask` is.
  Pixels mask;

  FM_HOST_DEVICE Extent extent() const { return {target.size.width, target.size.height}; }
  FM_HOST_DEVICE void operator()(Index column, Index row) const {
    const int x = static_cast<int>(column);
    const int y = static_cast<int>(row);
    const Rgba c = on_white(load_colour(guide, x, y));
    const float m = load_colour(mask, x, y).r;
    const std::array<float, channels> moments{c.r,       c.g,       c.b,       m,         c.r * m,
                                              c.g * m,   c.b * m,   c.r * c.r, c.r * c.g, c.r * c.b,
                                              c.g * c.g, c.g * c.b, c.b * c.b};
    float* out = target.row<float>(y) + column * channels;
    for (int i = 0; i < channels; ++i) out[i] = moments[i];
  }
};

/// From averaged moments, the ridge regression mask = slope . (r, g, b) + intercept round each pixel.
struct GuideFit {
  Pixels slope;      ///< Three f32 channels.
  Pixels intercept;  ///< One.
  Pixels moments;
  float ridge = 0;  ///< Above 0. Colours that vary by less than its root count as alike.

  FM_HOST_DEVICE Extent extent() const { return {moments.size.width, moments.size.height}; }
  FM_HOST_DEVICE void operator()(Index x, Index row) const {
    const int y = static_cast<int>(row);
    const float* mean = moments.row<float>(y) + x * GuideMoments::channels;
    const auto covariance = [&](int product, int i, int j) { return mean[product] - mean[i] * mean[j]; };
    const float rm = covariance(4, 0, 3), gm = covariance(5, 1, 3), bm = covariance(6, 2, 3);
    const float rg = covariance(8, 0, 1), rb = covariance(9, 0, 2), gb = covariance(11, 1, 2);
    // Gaussian elimination, which needs no pivoting since the matrix is positive definite.
    const float rr = covariance(7, 0, 0) + ridge;
    const float gg = covariance(10, 1, 1) + ridge - rg * rg / rr;
    const float cross = gb - rg * rb / rr;
    const float bb = covariance(12, 2, 2) + ridge - rb * rb / rr - cross * cross / gg;
    const float green = gm - rg * rm / rr;
    float* out = slope.row<float>(y) + x * 3;
    out[2] = (bm - rb * rm / rr - cross * green / gg) / bb;
    out[1] = (green - cross * out[2]) / gg;
    out[0] = (rm - rg * out[1] - rb * out[2]) / rr;
    intercept.row<float>(y)[x] = mean[3] - out[0] * mean[0] - out[1] * mean[1] - out[2] * mean[2];
  }
};

/// Writes 0.5 + contrast * (slope . guide + intercept - 0.5) to a one-channel `target` of the guide's size.
struct GuideApply {
  Pixels target;
  Pixels guide;
  Sampler slope;
  Sampler intercept;
  float contrast = 1;

  FM_HOST_DEVICE Extent extent() const { return {target.size.width, target.size.height}; }
  FM_HOST_DEVICE void operator()(Index column, Index row) const {
    apply(static_cast<int>(column), static_cast<int>(row), slope, intercept);
  }

  /// A back end may pass faster equivalents of the samplers.
  template <class Colours>
  FM_HOST_DEVICE void apply(int x, int y, Colours& slope_at, Colours& intercept_at) const {
    const Rgba colour = on_white(load_colour(guide, x, y));
    const Rgba a = slope_at(x, y);
    const float value = a.r * colour.r + a.g * colour.g + a.b * colour.b + intercept_at(x, y).r;
    target.store(x, y, 0, saturate(0.5F + contrast * (value - 0.5F)) * target.format.full_scale());
  }
};

}  // namespace facemill::ops
