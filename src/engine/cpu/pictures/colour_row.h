// A row of colours on its way from a sampler to a warp's target.
#pragma once

#include <vector>

#include "engine/cpu/layers/product.h"
#include "ops/picture/blend.h"
#include "ops/picture/warp.h"

namespace facemill::cpu {

/// ops::Rgba values, a plane for each of red, green, blue and alpha. Planes are padded to whole vectors.
class ColourRow {
 public:
  explicit ColourRow(int width) : width_(width), pitch_(padded(width)), planes_(4 * pitch_) {}

  int width() const { return width_; }
  float* plane(int channel) { return &planes_[channel * pitch_]; }
  const float* plane(int channel) const { return &planes_[channel * pitch_]; }
  ops::Rgba at(int x) const { return {plane(0)[x], plane(1)[x], plane(2)[x], plane(3)[x]}; }
  void set(int x, const ops::Rgba& colour) {
    plane(0)[x] = colour.r;
    plane(1)[x] = colour.g;
    plane(2)[x] = colour.b;
    plane(3)[x] = colour.a;
  }

 private:
  int width_;
  Index pitch_;
  std::vector<float> planes_;
};

/// Whether the warp only moves 8-bit RGB by whole pixels and normalises it, as for a detector at full size.
bool only_normalises(const ops::Warp& warp);
/// Writes row `y` of such a warp's target.
void normalise_row(const ops::Warp& warp, int y);

/// Does `blend.apply` for the first pixels of the region's row `y`, and returns how many: all but a few. The
/// target is 8-bit RGB, and the mode `top` or `atop`.
int blend_row(const ops::Blend& blend, int y, const ColourRow& top, const ColourRow& mask);

/// `warp.store` for each pixel of row `y`.
void store_row(const ops::Warp& warp, int y, const ColourRow& colours);

}  // namespace facemill::cpu
