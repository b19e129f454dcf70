// Functions of one value that can follow a convolution without a pass of their own.
#pragma once

#include <cmath>

#include "core/data_type.h"

namespace facemill::ops {

struct Activation {
  enum class Kind : std::uint8_t {
    none,
    relu,
    clip,        ///< To the range alpha to beta.
    leaky_relu,  ///< Slope alpha below zero, or the channel's own slope where the op has slopes (PReLU).
    sigmoid,
    hard_sigmoid,  ///< clip(alpha x + beta, 0, 1)
    hard_swish,    ///< x clip(x / 6 + 1 / 2, 0, 1)
  };

  Kind kind = Kind::none;
  float alpha = 0;
  float beta = 0;

  FM_HOST_DEVICE float operator()(float x) const {
    switch (kind) {
      case Kind::none:
        return x;
      case Kind::relu:
        return x < 0 ? 0 : x;
      case Kind::clip:
        return clipped(x, alpha, beta);
      case Kind::leaky_relu:
        return x < 0 ? alpha * x : x;
      case Kind::sigmoid:
        return 1 / (1 + std::exp(-x));
      case Kind::hard_sigmoid:
        return clipped(alpha * x + beta, 0, 1);
      case Kind::hard_swish:
        return x * clipped(x * (1.F / 6) + 0.5F, 0, 1);
    }
    return x;
  }

 private:
  FM_HOST_DEVICE static float clipped(float x, float low, float high) {
    const float raised = x < low ? low : x;
    return raised > high ? high : raised;
  }
};

}  // namespace facemill::ops
