#pragma once

#include "core/geometry.h"

namespace facemill::ops {

/// How a convolution's or a pool's window slides along one axis.
struct Slide {
  int taps = 1;
  int stride = 1;
  int dilation = 1;
  int pad_before = 0;

  /// From the first tap to the last, both counted.
  FM_HOST_DEVICE int span() const { return (taps - 1) * dilation + 1; }
  /// The input position that tap `tap` of output `out` reads. Outside the input, it is padding.
  FM_HOST_DEVICE int source(int out, int tap) const { return out * stride + tap * dilation - pad_before; }
  /// The inverse: the output whose tap `tap` reads position `in`, or a negative number if none does.
  FM_HOST_DEVICE int reader(int in, int tap) const {
    const int distance = in - source(0, tap);
    return distance % stride == 0 ? distance / stride : -1;
  }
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

/// Where an element of an NHWC tensor lies.
struct ImagePosition {
  int image;
  int y;
  int x;
  int channel;

  FM_HOST_DEVICE static ImagePosition of(Index i, Size size, int channels) {
    const Index pixel = i / channels;
    const Index row = pixel / size.width;
    return {static_cast<int>(row / size.height), static_cast<int>(row % size.height),
            static_cast<int>(pixel % size.width), static_cast<int>(i % channels)};
  }
  FM_HOST_DEVICE Index index(Size size, int channels) const {
    return ((Index{image} * size.height + y) * size.width + x) * channels + channel;
  }
  FM_HOST_DEVICE bool inside(Size size) const {
    return x >= 0 && y >= 0 && x < size.width && y < size.height;
  }
};

}  // namespace facemill::ops
