// Convolutions through cuDNN, by algorithms that give the same bits on every run.
#pragma once

#include <memory>

#include "cuda/device_ptr.h"
#include "ops/graph/conv.h"

namespace facemill::cuda {

class Context;

struct Convolution {
  enum class Pass : std::uint8_t { forward, input_gradient, weight_gradient };

  Pass pass = Pass::forward;
  ops::ConvShape shape;
  DataType type = DataType::f32;  ///< Of all three tensors.

  bool operator==(const Convolution&) const = default;
};

/// The three tensors of a convolution, or their gradients. The pass says which one is written.
struct ConvolutionTensors {
  DevicePtr<void> in;
  DevicePtr<void> weights;
  DevicePtr<void> out;
  bool add = false;  ///< To the tensor written, instead of replacing it.

  bool operator==(const ConvolutionTensors&) const = default;
};

class Cudnn {
 public:
  virtual ~Cudnn() = default;

  /// Queues the pass. Returns false, having done nothing, if cuDNN has no repeatable algorithm for it.
  /// Requires `pads_evenly`.
  virtual bool run(const Convolution& convolution, const ConvolutionTensors& tensors) = 0;
};

/// cuDNN takes only windows whose padding after the input could equal that before it.
inline bool pads_evenly(const ops::Window& window) {
  const auto fits = [](const ops::Slide& slide, int in, int out) {
    const int slack = in + 2 * slide.pad_before - slide.span();
    return slide.pad_before >= 0 && slack >= 0 && slack / slide.stride + 1 == out;
  };
  return fits(window.x, window.in.width, window.out.width) &&
         fits(window.y, window.in.height, window.out.height);
}

bool cudnn_is_installed();
std::unique_ptr<Cudnn> open_cudnn(Context& context);

}  // namespace facemill::cuda
