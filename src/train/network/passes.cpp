#include "train/network/passes.h"

#include "engine/tensor/elementwise.h"
#include "engine/tensor/normalize.h"
#include "engine/tensor/reduce.h"

namespace facemill::train {
namespace {

using tensor::ConstView;
using tensor::View;
using tensor::Write;

struct Operands : PlacedLayer {
  const View& out = values[layer.output];

  View in(std::size_t slot = 0) const {
    return slot < layer.inputs.size() ? values[layer.inputs[slot]] : tensor::Array{};
  }

  tensor::Statistics batch_statistics() const {
    const Shape channels{statistics.shape[1]};
    return {statistics.slice(0, 0, 1).reshape(channels), statistics.slice(0, 1, 1).reshape(channels)};
  }
  /// The part of a Pad's output, or of its gradient, that is the input's.
  template <class AnyView>
  AnyView unpadded(AnyView padded, const Pad& op) const {
    for (int axis = 1; axis < 4; ++axis) padded = padded.slice(axis, op.before[axis], in().shape[axis]);
    return padded;
  }
  float pixel_share() const { return 1 / static_cast<float>(in().shape.elements(1, 3)); }
};

struct Forward : Operands {
  bool training;

  void operator()(const Convolution& op) const {
    if (!op.transposed) return tensor::convolve(backend, out, in(), in(1), in(2), op);
    tensor::convolve_input_gradient(backend, out, in(), in(1), op);
    if (in(2)) tensor::copy(backend, out, in(2), Write::add);
  }
  void operator()(const BatchNormRelu& /*op*/) const {
    tensor::Statistics used = batch_statistics();
    if (training) {
      tensor::batch_statistics(backend, used, in(), BatchNormRelu::epsilon, {in(3), in(4)});
    } else {
      used.mean = in(3);
      tensor::apply(backend, used.inverse_deviation, in(4),
                    {Activation::Kind::inverse_sqrt, BatchNormRelu::epsilon});
    }
    tensor::batch_norm(backend, out, in(), used, {in(1), in(2)}, tensor::Then::relu);
  }
  void operator()(const Activation& op) const { tensor::apply(backend, out, in(), op); }
  void operator()(const Prelu& /*op*/) const { tensor::prelu(backend, out, in(), in(1)); }
  void operator()(const Add& op) const {
    tensor::combine(backend, out, {{1, in()}, {op.second_sign, in(1)}});
  }
  void operator()(const Multiply& /*op*/) const { tensor::combine(backend, out, {{1, in(), in(1)}}); }
  void operator()(const Concat& /*op*/) const {
    Index first = 0;
    for (const ValueId part : layer.inputs) {
      tensor::copy(backend, out.slice(3, first, values[part].shape[3]), values[part]);
      first += values[part].shape[3];
    }
  }
  void operator()(const Pad& op) const {
    backend.zero(Span(out.data, out.elements()));
    tensor::copy(backend, unpadded(out, op), in());
  }
  void operator()(const Mean& /*op*/) const {
    tensor::sum(backend, out, in(), Write::replace, pixel_share());
  }
  void operator()(const Pooling& op) const { tensor::pool(backend, out, in(), op); }
  void operator()(const Resizing& op) const { tensor::resize(backend, out, in(), op); }
};

struct Backward : Operands {
  const ConstView& out_gradient;
  const std::function<Gradient(std::size_t)>& gradient_of;

  /// Calls `write(view, mode)` if the input's gradient is wanted.
  template <class Writer>
  void to(std::size_t slot, Writer write) const {
    if (slot >= layer.inputs.size()) return;
    if (const Gradient gradient = gradient_of(slot); gradient.view) write(gradient.view, gradient.mode);
  }
  /// For ops that find the image's gradient together with their parameters', whether it is wanted or not.
  std::pair<tensor::Array, Write> image_gradient() const {
    const Gradient gradient = gradient_of(0);
    return {gradient.view ? tensor::Array{gradient.view} : tensor::allocate(backend, in().shape),
            gradient.mode};
  }
  /// Gives an input that was broadcast the sum of its copies' gradients, `sign` times `wide`.
  void gather(const View& view, Write mode, const ConstView& wide, float sign = 1) const {
    if (view.shape != wide.shape) return tensor::sum(backend, view, wide, mode, sign);
    if (sign == 1) return tensor::copy(backend, view, wide, mode);
    tensor::combine(backend, view, {{sign, wide}}, mode);
  }

  void operator()(const Convolution& op) const {
    to(0, [&](const View& view, Write mode) {
      if (!op.transposed)
        return tensor::convolve_input_gradient(backend, view, out_gradient, in(1), op, mode);
      const tensor::Array gradient = tensor::allocate(backend, view.shape);
      tensor::convolve(backend, gradient, out_gradient, in(1), {}, op);
      tensor::copy(backend, view, gradient, mode);
    });
    to(1, [&](const View& view, Write /*mode*/) {
      if (!op.transposed) return tensor::convolve_weight_gradient(backend, view, out_gradient, in(), op);
      tensor::convolve_weight_gradient(backend, view, in(), out_gradient, op);
    });
    to(2, [&](const View& view, Write mode) { tensor::sum(backend, view, out_gradient, mode); });
  }
  void operator()(const BatchNormRelu& /*op*/) const {
    const auto [view, mode] = image_gradient();
    tensor::batch_norm_gradient(backend, view, {gradient_of(1).view, gradient_of(2).view}, out_gradient, in(),
                                batch_statistics(), {in(1), in(2)}, tensor::Then::relu, mode);
  }
  void operator()(const Activation& op) const {
    to(0, [&](const View& view, Write mode) {
      tensor::apply_gradient(backend, view, out_gradient, in(), op, mode);
    });
  }
  void operator()(const Prelu& /*op*/) const {
    const auto [view, mode] = image_gradient();
    tensor::prelu_gradient(backend, view, gradient_of(1).view, out_gradient, in(), in(1), mode);
  }
  void operator()(const Add& op) const {
    to(0, [&](const View& view, Write mode) { gather(view, mode, out_gradient); });
    to(1, [&](const View& view, Write mode) { gather(view, mode, out_gradient, op.second_sign); });
  }
  void operator()(const Multiply& /*op*/) const {
    for (const std::size_t slot : {0, 1}) {
      to(slot, [&](const View& view, Write mode) {
        const View other = in(1 - slot);
        if (view.shape == out.shape) return tensor::combine(backend, view, {{1, out_gradient, other}}, mode);
        if (other.shape == out.shape) return tensor::sum_products(backend, view, out_gradient, other, mode);
        const tensor::Array wide = tensor::allocate(backend, out.shape);
        tensor::combine(backend, wide, {{1, out_gradient, other}});
        gather(view, mode, wide);
      });
    }
  }
  void operator()(const Concat& /*op*/) const {
    Index first = 0;
    for (std::size_t slot = 0; slot < layer.inputs.size(); ++slot) {
      const ConstView part = out_gradient.slice(3, first, in(slot).shape[3]);
      to(slot, [&](const View& view, Write mode) { tensor::copy(backend, view, part, mode); });
      first += part.shape[3];
    }
  }
  void operator()(const Pad& op) const {
    to(0,
       [&](const View& view, Write mode) { tensor::copy(backend, view, unpadded(out_gradient, op), mode); });
  }
  void operator()(const Mean& /*op*/) const {
    to(0, [&](const View& view, Write mode) {
      tensor::combine(backend, view, {{pixel_share(), out_gradient}}, mode);
    });
  }
  void operator()(const Pooling& op) const {
    to(0, [&](const View& view, Write mode) {
      tensor::pool_gradient(backend, view, out_gradient, in(), op, mode);
    });
  }
  void operator()(const Resizing& op) const {
    to(0,
       [&](const View& view, Write mode) { tensor::resize_gradient(backend, view, out_gradient, op, mode); });
  }
};

}  // namespace

void run_forward(const PlacedLayer& placed, bool training) {
  std::visit(Forward{{placed}, training}, placed.layer.op);
}

void run_backward(const PlacedLayer& placed, const ConstView& out_gradient,
                  const std::function<Gradient(std::size_t)>& gradient_of) {
  std::visit(Backward{{placed}, out_gradient, gradient_of}, placed.layer.op);
}

}  // namespace facemill::train
