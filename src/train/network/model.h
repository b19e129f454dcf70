// A network as training sees it: layers that all have gradients, over NHWC images of fixed sizes.
//
// Training does not use net::Graph, because each is built on what the other must not assume:
// - A net::Graph is shared between workers, so its constants never change, and back ends pack them once into
//   their kernels' layouts. Here the weights change at every step, and each has a role for the optimiser.
// - Loading a net::Graph folds batch norms, activations and sums into convolutions. Gradients need the values
//   in between, and a batch norm in training uses the statistics of the batch.
// - A net::Graph describes one sample of any size. A batch norm ties a batch together, so sizes are fixed
// here.
// - Most nodes of a net::Graph have no gradient. Every `Op` has one, so import.cpp can refuse a network
// before
//   training starts.
// The two meet only in import.cpp, for fine-tuning, and in the ONNX file that export.cpp writes.
#pragma once

#include <variant>
#include <vector>

#include "core/tensor.h"
#include "engine/tensor/spatial.h"
#include "ops/activation.h"

namespace facemill::train {

using ValueId = int;

struct Value {
  enum class Role : std::uint8_t {
    computed,   ///< Its first side is 1, and stands for the batch.
    weight,     ///< It is learned, with weight decay.
    parameter,  ///< A gain, bias or slope. It learns without decay, and faster, since it is larger.
    head,       ///< A weight of a last layer that starts near zero. It learns fastest, without decay.
    fixed,      ///< A constant or a running average, which has no gradient.
  };

  Role role = Role::computed;
  Shape shape;
  std::vector<float> contents;  ///< A computed value has none.
  /// How many of the last channels only fill the rest up to a multiple of four, for speed. They change no
  /// result, and are not exported.
  int padding = 0;

  bool is_learned() const { return role != Role::computed && role != Role::fixed; }
  int channels() const { return static_cast<int>(shape.back()); }
};

// These are the kinds of layer.

/// Takes the image, weights and perhaps a bias. A transposed one is the input gradient of the convolution
/// that has these weights.
struct Convolution : tensor::Convolution {
  bool transposed = false;
};
/// Takes the image, gain, bias, running mean and running variance.
struct BatchNormRelu {
  static constexpr float epsilon = 1e-5F;
};
/// Takes the image, and one slope or one a channel.
struct Prelu {};
/// Takes two tensors, which are broadcast.
struct Add {
  float second_sign = 1;
};
struct Multiply {};
/// Joins any number of images along their channels.
struct Concat {};
/// Surrounds the image with zeros: `before` of them ahead of it on each axis, and the rest behind it.
struct Pad {
  Shape before;
};
/// Averages the image over its pixels. The other kinds take an image alone too.
struct Mean {};
using ops::Activation;
using tensor::Pooling;
using tensor::Resizing;

using Op = std::variant<Convolution, BatchNormRelu, Activation, Prelu, Add, Multiply, Concat, Pad, Mean,
                        Pooling, Resizing>;

struct Layer {
  Op op;
  std::vector<ValueId> inputs;
  ValueId output = 0;
};

/// Value 0 is the input. The last layer makes the output: logits or heat maps, a channel each.
struct Model {
  std::vector<Value> values;
  std::vector<Layer> layers;  ///< They run in this order.

  ValueId output() const { return layers.back().output; }
  Size size_of(ValueId value) const { return tensor::image_size(values[value].shape); }

  ValueId add_value(Value::Role role, Tensor tensor) {
    values.push_back({role, tensor.shape, std::move(tensor.values)});
    return static_cast<ValueId>(values.size()) - 1;
  }
  ValueId add_image(Size size, Index channels) {
    return add_value(Value::Role::computed, {{1, size.height, size.width, channels}, {}});
  }
  /// Returns the layer's output, which has this size and these channels.
  ValueId add_layer(const Op& op, std::vector<ValueId> inputs, Size size, Index channels) {
    layers.push_back({op, std::move(inputs), add_image(size, channels)});
    return output();
  }
};

}  // namespace facemill::train
