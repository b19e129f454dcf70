// Functions of one value, with their derivatives.
#pragma once

#include <cmath>

#include "ops/activation.h"
#include "ops/functions.h"
#include "ops/lanes.h"

namespace facemill::ops {

struct Curve {
  enum class Kind : std::uint8_t {
    exp,
    log,
    log10,
    inverse_sqrt,  ///< 1 / sqrt(x + alpha)
    threshold,     ///< 1 above alpha, else 0.
    relu,
    leaky_relu,  ///< Slope alpha below zero.
    clip,        ///< To the range alpha to beta.
    sigmoid,
    hard_sigmoid,  ///< clip(alpha x + beta, 0, 1)
    hard_swish,    ///< x clip(x / 6 + 1 / 2, 0, 1)
    tanh,
    softplus,
    elu,    ///< alpha (exp(x) - 1) below zero.
    gelu,   ///< The erf form.
    mish,   ///< x tanh(softplus(x))
    silu,   ///< x sigmoid(x)
    smelu,  ///< 0 up to -alpha, x from alpha, and (x + alpha)^2 / (4 alpha) between.
  };

  Kind kind = Kind::relu;
  float alpha = 0;
  float beta = 0;

  FM_HOST_DEVICE float operator()(float x) const {
    switch (kind) {
      case Kind::exp:
        return std::exp(x);
      case Kind::log:
        return std::log(x);
      case Kind::log10:
        return std::log10(x);
      case Kind::inverse_sqrt:
        return 1 / std::sqrt(x + alpha);
      case Kind::threshold:
        return x > alpha ? 1.F : 0.F;
      case Kind::relu:
        return as(Activation::Kind::relu, x);
      case Kind::leaky_relu:
        return as(Activation::Kind::leaky_relu, x);
      case Kind::clip:
        return as(Activation::Kind::clip, x);
      case Kind::sigmoid:
        return sigmoid(x);
      case Kind::hard_sigmoid:
        return as(Activation::Kind::hard_sigmoid, x);
      case Kind::hard_swish:
        return as(Activation::Kind::hard_swish, x);
      case Kind::tanh:
        return std::tanh(x);
      case Kind::softplus:
        return softplus(x);
      case Kind::elu:
        return x > 0 ? x : alpha * std::expm1(x);
      case Kind::gelu:
        return apply(UnaryFunction::gelu, x);
      case Kind::mish:
        return x * std::tanh(softplus(x));
      case Kind::silu:
        return x * sigmoid(x);
      case Kind::smelu:
        return x <= -alpha ? 0 : x >= alpha ? x : (x + alpha) * (x + alpha) / (4 * alpha);
    }
    return x;
  }

  /// The derivative at `x`. At a corner it is that of the flatter side.
  FM_HOST_DEVICE float slope(float x) const {
    switch (kind) {
      case Kind::exp:
        return std::exp(x);
      case Kind::log:
        return 1 / x;
      case Kind::log10:
        return 0.43429448F / x;
      case Kind::inverse_sqrt:
        return -0.5F * (*this)(x) / (x + alpha);
      case Kind::threshold:
        return 0;
      case Kind::relu:
        return x > 0 ? 1.F : 0.F;
      case Kind::leaky_relu:
        return x > 0 ? 1 : alpha;
      case Kind::clip:
        return x > alpha && x < beta ? 1.F : 0.F;
      case Kind::sigmoid:
        return sigmoid(x) * sigmoid(-x);
      case Kind::hard_sigmoid:
        return std::fabs(alpha * x + beta - 0.5F) < 0.5F ? alpha : 0;
      case Kind::hard_swish:
        return x <= -3 ? 0 : x >= 3 ? 1 : x / 3 + 0.5F;
      case Kind::tanh:
        return tanh_slope(x);
      case Kind::softplus:
        return sigmoid(x);
      case Kind::elu:
        return x > 0 ? 1 : alpha * std::exp(x);
      case Kind::gelu:
        return 0.5F * (1 + std::erf(x * 0.70710678F)) + x * 0.39894228F * std::exp(-0.5F * x * x);
      case Kind::mish:
        return std::tanh(softplus(x)) + x * tanh_slope(softplus(x)) * sigmoid(x);
      case Kind::silu:
        return sigmoid(x) * (1 + x * sigmoid(-x));
      case Kind::smelu:
        return x <= -alpha ? 0 : x >= alpha ? 1 : (x + alpha) / (2 * alpha);
    }
    return 1;
  }

  FM_HOST_DEVICE static float sigmoid(float x) { return Activation{Activation::Kind::sigmoid}(x); }
  FM_HOST_DEVICE static float softplus(float x) { return apply(UnaryFunction::softplus, x); }

 private:
  FM_HOST_DEVICE float as(Activation::Kind twin, float x) const { return Activation{twin, alpha, beta}(x); }
  FM_HOST_DEVICE static float tanh_slope(float x) {
    const float value = std::tanh(x);
    return 1 - value * value;
  }
};

}  // namespace facemill::ops
