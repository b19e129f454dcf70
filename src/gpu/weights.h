#pragma once

#include <vector>

#include "backend/backend.h"
#include "kernels/layers.h"
#include "net/graph.h"

namespace facemill::gpu {

inline bool is_3x3(const net::WindowRule& window) {
  return window.x.taps == 3 && window.y.taps == 3 && window.x.dilation == 1 && window.y.dilation == 1;
}

/// A Conv node whose weights, bias and slopes are constants.
struct ConvNode {
  const net::Node* node = nullptr;
  const net::Conv* conv = nullptr;
  const Tensor* weights = nullptr;
  const Tensor* bias = nullptr;    ///< Null if absent.
  const Tensor* slopes = nullptr;  ///< Null if absent.

  int outputs() const { return static_cast<int>(weights->shape[0]); }
  int group_inputs() const { return static_cast<int>(weights->shape.back()); }
  int taps() const { return conv->window.x.taps * conv->window.y.taps; }
  net::ValueId residual() const { return node->input(net::Conv::residual); }

  bool is_depthwise() const { return group_inputs() == 1 && conv->groups == outputs(); }
  /// Whether it reads just each pixel's own channels, in whole quads.
  bool is_pointwise() const;
  /// Whether slopes can express its activation. The kernels leave any other out.
  bool is_piecewise_linear() const;
};

/// Lays weights out as kernels/layers.h wants them, and keeps them on the device.
class PackedWeights {
 public:
  explicit PackedWeights(Backend& backend) : backend_(&backend) {}

  kernels::DenseLayer dense(const ConvNode& node);
  kernels::DepthwiseLayer depthwise(const ConvNode& node);

 private:
  kernels::Finish finish(const ConvNode& node);
  template <class T>
  cuda::DevicePtr<const T> keep(const std::vector<T>& values);

  Backend* backend_;
  std::vector<Buffer> buffers_;
};

}  // namespace facemill::gpu
