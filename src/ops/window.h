#pragma once

#include "core/geometry.h"

namespace facemill::ops {

/// How a convolution's or a pool's window slides along one axis.
struct Slide {
  int taps = 1;
  int stride = 1;
  int dilation = 1;
  int pad_before = 0;

  /// The input position that tap `tap` of output `out` reads. Outside the input, it is padding.
  FM_HOST_DEVICE int source(int out, int tap) const { return out * stride + tap * dilation - pad_before; }
  bool operator==(const Slide&) const = default;
};

/// A window over `images` NHWC images a sample. Padding after the input is whatever `out` implies.
struct Window {
  int images = 1;
  Size in;
  Size out;
  Slide x;
  Slide y;

  bool operator==(const Window&) const = default;
};

}  // namespace facemill::ops
