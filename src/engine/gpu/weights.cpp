#include "engine/gpu/weights.h"

#include <algorithm>

namespace facemill::gpu {
namespace {

using kernels::chunk_channels;
using kernels::quad_channels;
using Kind = ops::Activation::Kind;

constexpr int lanes = 32;
constexpr int chunk_quads = chunk_channels / quad_channels;

int padded_outputs(const ConvNode& node) {
  return static_cast<int>(round_up(node.outputs(), kernels::block_channels));
}

/// A sum's terms go tap by tap, each tap's channels padded to whole quads.
struct TermOrder {
  int tap_quads;
  int chunks;

  explicit TermOrder(const ConvNode& node)
      : tap_quads(static_cast<int>(ceil_div(node.group_inputs(), quad_channels))),
        chunks(static_cast<int>(ceil_div(Index{tap_quads} * node.taps(), chunk_quads))) {}

  int tap(int quad) const { return quad / tap_quads; }
  int channel(int quad) const { return quad % tap_quads * quad_channels; }
};

kernels::Fragment fragment(const ConvNode& node, const TermOrder& order, int out_chunk, int term_chunk,
                           int lane) {
  const int quad = term_chunk * chunk_quads + lane % chunk_quads;
  const int row = lane / chunk_quads;
  kernels::Fragment fragment{};
  for (int pair = 0; pair < 2; ++pair) {
    const Index output = out_chunk * chunk_channels + row / 2 * quad_channels + 2 * pair + row % 2;
    if (output >= node.outputs() || order.tap(quad) >= node.taps()) continue;
    const Index first = (output * node.taps() + order.tap(quad)) * node.group_inputs() + order.channel(quad);
    for (int i = 0; i < std::min(quad_channels, node.group_inputs() - order.channel(quad)); ++i) {
      fragment.weights[pair][i] = float_to_half(node.weights->values[first + i]);
    }
  }
  return fragment;
}

kernels::Fragment tiled_fragment(const ConvNode& node, int out_chunk, int term_chunk, int lane) {
  const Index terms = Index{node.taps()} * node.group_inputs();
  const int row = lane / chunk_quads;
  const int first_output = out_chunk / 2 * 2 * chunk_channels + (row / 2 * 2 + out_chunk % 2) * quad_channels;
  kernels::Fragment fragment{};
  for (int pair = 0; pair < 2; ++pair) {
    const int output = first_output + 2 * pair + row % 2;
    for (int i = 0; i < quad_channels; ++i) {
      const int term = term_chunk * chunk_channels + i / 2 * 8 + lane % chunk_quads * 2 + i % 2;
      if (output < node.outputs() && term < terms)
        fragment.weights[pair][i] = float_to_half(node.weights->values[output * terms + term]);
    }
  }
  return fragment;
}

std::vector<kernels::EightSource> eight_sources(const ConvNode& node, int steps) {
  using kernels::TiledLayer;
  const int tap_eights = node.group_inputs() / 8;
  std::vector<kernels::EightSource> sources(Index{steps + TiledLayer::steps_in_flight} *
                                            TiledLayer::step_terms / 8);
  for (int i = 0; i < tap_eights * node.taps(); ++i) {
    const auto x = static_cast<std::uint8_t>(i / tap_eights % node.conv->window.x.taps);
    const auto y = static_cast<std::uint8_t>(i / tap_eights / node.conv->window.x.taps);
    sources[i] = {1U << x | 1U << static_cast<unsigned>(y + TiledLayer::most_taps), x, y,
                  static_cast<std::uint16_t>(i % tap_eights)};
  }
  return sources;
}

/// The largest that wastes little. A short sum is bound by memory, and does better with many small blocks.
int tile_outputs(int outputs, int steps) {
  if (steps > 8 && round_up(outputs, 128) - outputs < 64) return 128;
  return outputs <= 32 || (steps <= 2 && round_up(outputs, 64) - outputs >= 32) ? 32 : 64;
}

std::vector<kernels::QuadSource> quad_sources(const ConvNode& node, const TermOrder& order) {
  const net::WindowRule& window = node.conv->window;
  std::vector<kernels::QuadSource> sources(Index{order.chunks} * chunk_quads,
                                           {.channel = node.group_inputs()});
  for (int quad = 0; quad < order.tap_quads * node.taps(); ++quad) {
    sources[quad] = {static_cast<std::int16_t>(order.tap(quad) % window.x.taps * window.x.dilation),
                     static_cast<std::int16_t>(order.tap(quad) / window.x.taps * window.y.dilation),
                     order.channel(quad)};
  }
  return sources;
}

bool is_capped_relu(const ops::Activation& activation) {
  return activation.kind == Kind::clip && activation.alpha == 0 && activation.beta > 0;
}

float slope_below_zero(const ConvNode& node, int channel) {
  const ops::Activation& activation = node.conv->activation;
  if (activation.kind == Kind::relu || is_capped_relu(activation)) return 0;
  if (activation.kind != Kind::leaky_relu) return 1;
  return node.slopes != nullptr ? node.slopes->values[channel] : activation.alpha;
}

enum Array : std::uint8_t {
  bias_array,
  slope_array,
  weight_array,
  source_array,
  typed_bias_array = source_array
};

template <class T>
Bytes as_bytes(const std::vector<T>& values) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(values.data());
  return {first, first + values.size() * sizeof(T)};
}

kernels::Finish finish(const ConvNode& node, const SharedWeights& arrays) {
  bool bends = false;
  bool rectifies = true;
  for (int channel = 0; channel < node.outputs(); ++channel) {
    bends |= slope_below_zero(node, channel) != 1;
    rectifies &= slope_below_zero(node, channel) == 0;
  }
  return {.bias = arrays.array<float>(bias_array),
          .slopes = arrays.array<float>(slope_array),
          .ceiling = is_capped_relu(node.conv->activation) ? node.conv->activation.beta : INFINITY,
          .bends = bends,
          .rectifies = rectifies,
          .channels = node.outputs()};
}

}  // namespace

bool ConvNode::is_pointwise() const {
  const net::WindowRule& window = conv->window;
  return conv->groups == 1 && window.x == ops::Slide{} && window.y == ops::Slide{} && window.pad_right == 0 &&
         window.pad_bottom == 0 && group_inputs() % quad_channels == 0;
}

bool ConvNode::is_piecewise_linear() const {
  const Kind kind = conv->activation.kind;
  return kind == Kind::none || kind == Kind::relu || kind == Kind::leaky_relu ||
         is_capped_relu(conv->activation);
}

PackedWeights::~PackedWeights() {
  // Only a lost device makes this fail, and then nothing is running.
  if (!layers_.empty()) static_cast<void>(cudaStreamSynchronize(context_->stream().get()));
}

const SharedWeights& PackedWeights::keep(const ConvNode& node, DataType type,
                                         const std::function<std::vector<Bytes>()>& pack) {
  return *layers_.emplace_back(SharedWeights::of(*context_, node.conv, type, [&] {
    std::vector<float> bias(padded_outputs(node));
    std::vector<float> slopes(bias.size());
    for (int channel = 0; channel < node.outputs(); ++channel) {
      if (node.bias != nullptr) bias[channel] = node.bias->values[channel];
      slopes[channel] = slope_below_zero(node, channel);
    }
    std::vector<Bytes> arrays = pack();
    arrays.insert(arrays.begin(), {as_bytes(bias), as_bytes(slopes)});
    return arrays;
  }));
}

kernels::DenseLayer PackedWeights::dense(const ConvNode& node) {
  const TermOrder order(node);
  const SharedWeights& arrays = keep(node, DataType::f16, [&] {
    std::vector<kernels::Fragment> fragments;
    for (int out_chunk = 0; out_chunk < padded_outputs(node) / chunk_channels; ++out_chunk) {
      for (int term_chunk = 0; term_chunk < order.chunks; ++term_chunk) {
        for (int lane = 0; lane < lanes; ++lane)
          fragments.push_back(fragment(node, order, out_chunk, term_chunk, lane));
      }
    }
    return std::vector<Bytes>{as_bytes(fragments), as_bytes(quad_sources(node, order))};
  });
  kernels::DenseLayer layer{.weights = arrays.array<kernels::Fragment>(weight_array),
                            .term_chunks = order.chunks,
                            .colour_3x3 = node.group_inputs() == 3 && is_3x3(node.conv->window),
                            .in_channels = node.group_inputs(),
                            .stride_x = node.conv->window.x.stride,
                            .stride_y = node.conv->window.y.stride,
                            .finish = finish(node, arrays)};
  if (!node.is_pointwise()) layer.sources = arrays.array<kernels::QuadSource>(source_array);
  return layer;
}

kernels::TiledLayer PackedWeights::tiled(const ConvNode& node) {
  const auto steps =
      static_cast<int>(ceil_div(Index{node.taps()} * node.group_inputs(), kernels::TiledLayer::step_terms));
  const int tile = tile_outputs(node.outputs(), steps);
  const SharedWeights& arrays = keep(node, DataType::f16, [&] {
    const int tile_chunks = tile / chunk_channels;
    std::vector<kernels::Fragment> fragments;
    for (int first_chunk = 0; first_chunk * chunk_channels < node.outputs(); first_chunk += tile_chunks) {
      for (int step = 0; step < steps; ++step) {
        for (int i = 0; i < tile_chunks * 2 * lanes; ++i)
          fragments.push_back(
              tiled_fragment(node, first_chunk + i / lanes / 2, 2 * step + i / lanes % 2, i % lanes));
      }
    }
    return std::vector<Bytes>{as_bytes(fragments), as_bytes(eight_sources(node, steps))};
  });
  return {arrays.array<kernels::Fragment>(weight_array),
          arrays.array<kernels::EightSource>(source_array),
          steps,
          tile,
          node.conv->window.x,
          node.conv->window.y,
          finish(node, arrays)};
}

kernels::DepthwiseLayer PackedWeights::depthwise(const ConvNode& node) {
  const SharedWeights& arrays = keep(node, DataType::f16, [&] {
    const Index padded = padded_outputs(node);
    std::vector<kernels::Half> weights(padded * node.taps());
    for (Index channel = 0; channel < node.outputs(); ++channel) {
      for (Index tap = 0; tap < node.taps(); ++tap) {
        weights[tap * padded + channel] = float_to_half(node.weights->values[channel * node.taps() + tap]);
      }
    }
    return std::vector<Bytes>{as_bytes(weights)};
  });
  return {arrays.array<kernels::Half>(weight_array), padded_outputs(node), node.conv->window.x,
          node.conv->window.y, finish(node, arrays)};
}

std::array<Operand, net::Conv::slopes + 1> PackedWeights::plain(const ConvNode& node, DataType type) {
  const auto typed = [&](const Tensor* tensor) {
    const Index count = tensor != nullptr ? std::ssize(tensor->values) : 0;
    Bytes bytes(count * size_of(type));
    for (Index i = 0; i < count; ++i) store_element(bytes.data(), type, i, tensor->values[i]);
    return bytes;
  };
  const SharedWeights& arrays = keep(node, type, [&] {
    return std::vector<Bytes>{typed(node.weights), typed(node.bias)};
  });
  const auto operand = [&](const Tensor* tensor, Array array, DataType its_type) {
    return tensor != nullptr ? Operand{const_cast<float*>(arrays.array<float>(array).get()), its_type}
                             : Operand{};
  };
  return {Operand{}, operand(node.weights, weight_array, type), operand(node.bias, typed_bias_array, type),
          Operand{}, operand(node.slopes, slope_array, DataType::f32)};
}

}  // namespace facemill::gpu
