#include "engine/gpu/fuse.h"

#include <limits>

#include "engine/gpu/layer_kernels.h"
#include "engine/gpu/library_jobs.h"
#include "engine/gpu/library_stage.h"
#include "engine/gpu/weights.h"
#include "engine/graph/shapes.h"

namespace facemill::gpu {
namespace {

using kernels::ImageRun;
using Padding = net::WindowRule::Padding;

std::optional<ConvNode> as_conv(const net::Graph& graph, const net::Node* node) {
  const auto found = node != nullptr ? net::ConstantConv::of(graph, *node) : std::nullopt;
  if (!found) return {};
  const auto fits = [](const ops::Slide& slide) {
    return Index{slide.taps} * slide.dilation <= std::numeric_limits<std::int16_t>::max();
  };
  // The kernels read activations as fp16, and constants are f32.
  const bool fed = graph.constant(node->inputs[0]) == nullptr && graph.constant(found->residual()) == nullptr;
  if (!fed || !fits(found->conv->window.x) || !fits(found->conv->window.y)) return {};
  return ConvNode{*found};
}

/// Whether a kernel can hand the node's result straight to another layer.
bool ends_on_chip(const ConvNode& node) {
  return node.residual() == net::no_value && node.is_piecewise_linear();
}

/// Whether the window is padded alike on all sides, whatever the input's size.
bool is_centred(const net::WindowRule& window) {
  const auto centred = [&](const ops::Slide& slide, int pad_after) {
    const int reach = slide.span() - 1;
    if (window.padding != Padding::given) return slide.stride == 1 && reach % 2 == 0;
    return 2 * slide.pad_before == reach && pad_after == slide.pad_before;
  };
  return centred(window.x, window.pad_right) && centred(window.y, window.pad_bottom);
}

/// cuBLAS takes a call for each size of picture, which only the widest layers repay.
bool is_for_cublas(const ConvNode& conv) {
  using enum ops::Activation::Kind;
  const ops::Activation::Kind kind = conv.conv->activation.kind;
  const bool widest = Index{conv.group_inputs()} * conv.outputs() >= Index{512} * 512;
  return conv.is_pointwise() && is_wide(conv.group_inputs(), conv.outputs()) &&
         (kind == gelu || (widest && (kind == none || kind == relu))) && cuda::cublas_is_installed();
}

/// The other kernel suits sums so short and outputs so few that nothing is worth sharing.
bool is_for_tiles(const ConvNode& conv) {
  const net::WindowRule& window = conv.conv->window;
  return std::max(window.x.taps, window.y.taps) <= kernels::TiledLayer::most_taps &&
         conv.group_inputs() % 8 == 0 && conv.group_inputs() < 8 << 16 && conv.outputs() % 8 == 0 &&
         (conv.outputs() > 32 || conv.taps() * conv.group_inputs() > 64);
}

bool is_plain_3x3(const net::WindowRule& window) {
  return is_3x3(window) && is_centred(window) && window.x.stride == 1 && window.y.stride == 1;
}

bool slides_over_patches(const ConvNode& conv) {
  return conv.is_depthwise() && conv.residual() == net::no_value && is_plain_3x3(conv.conv->window);
}

bool is_stem(const ConvNode& first, const ConvNode& second, const ConvNode& third) {
  const net::WindowRule& window = first.conv->window;
  return first.group_inputs() == 3 && is_3x3(window) && window.x.stride == 2 && window.y.stride == 2 &&
         second.is_pointwise() && slides_over_patches(third) && third.is_piecewise_linear() &&
         std::max(first.outputs(), second.outputs()) <= kernels::chunk_channels;
}

bool goes_in_strips(const ConvNode& depthwise) {
  return is_3x3(depthwise.conv->window) && depthwise.conv->window.y.stride <= 2 &&
         depthwise.residual() == net::no_value;
}

/// A 3x3 window is small enough to be gathered in registers.
bool is_first_layer(const ConvNode& conv) {
  const auto suits = [](const ops::Slide& slide) {
    return slide.taps <= kernels::TiledLayer::most_taps && slide.stride <= 2 && slide.dilation == 1;
  };
  return conv.group_inputs() == 3 && suits(conv.conv->window.x) && suits(conv.conv->window.y) &&
         conv.taps() > 9;
}

/// Whether the middle is wider or narrower than both ends. In other chains the last layer starts the next
/// unit.
bool is_bottleneck(const ConvNode& first, const ConvNode& middle, const ConvNode& last) {
  const net::WindowRule& window = middle.conv->window;
  const int inputs = first.group_inputs();
  return first.is_pointwise() && last.is_pointwise() && middle.is_depthwise() && is_3x3(window) &&
         window.x.stride == window.y.stride &&
         (middle.outputs() > std::max(inputs, last.outputs()) ||
          middle.outputs() < std::min(inputs, last.outputs())) &&
         kernels::has_bottleneck(inputs, last.outputs(), window.x.stride);
}

const net::WindowRule* max_pool_window(const net::Node* node) {
  const net::Pool* const pool = node != nullptr ? std::get_if<net::Pool>(&node->op) : nullptr;
  return pool != nullptr && pool->kind == net::Pool::Kind::max ? &pool->window : nullptr;
}

bool halves_the_sides(const net::WindowRule* window) {
  constexpr ops::Slide halving{.taps = 2, .stride = 2};
  return window != nullptr && window->x == halving && window->y == halving &&
         window->padding == Padding::given && window->pad_right == 0 && window->pad_bottom == 0 &&
         !window->ceil_mode;
}

/// Finds and builds the stage that starts at one node.
class StageBuilder {
 public:
  StageBuilder(Backend& backend, cuda::Context& context, const net::Graph& graph, const net::Node& first)
      : backend_(backend), context_(context), graph_(graph), first_(first), weights_(context) {}

  std::optional<Stage> build() {
    const bool halves = backend_.activations_for(graph_) == DataType::f16;
    if (const net::WindowRule* window = max_pool_window(&first_); window != nullptr && halves)
      return max_pool(*window);
    const std::optional<ConvNode> conv = as_conv(graph_, &first_);
    if (!conv) return {};
    if (!halves) return library_stage(backend_, context_, graph_, *conv);
    const std::optional<ConvNode> next = follower(*conv);
    if (conv->conv->groups == 1) {
      const std::optional<ConvNode> third = next ? follower(*next) : std::nullopt;
      if (third && is_stem(*conv, *next, *third)) return stem(*conv, *next, *third);
      if (third && is_bottleneck(*conv, *next, *third)) return bottleneck(*conv, *next, *third);
      if (is_first_layer(*conv)) return first_layer(*conv);
      const bool spreads = next && slides_over_patches(*next);
      const bool storable = conv->outputs() <= kernels::chunk_channels || conv->outputs() % 8 == 0;
      if (spreads && storable && conv->is_pointwise() &&
          std::max(conv->group_inputs(), conv->outputs()) <= kernels::block_channels)
        return pointwise_depthwise(*conv, *next);
      if (is_for_cublas(*conv)) return library_stage(backend_, context_, graph_, *conv);
      return is_for_tiles(*conv) ? tiled(*conv) : dense(*conv);
    }
    if (!conv->is_depthwise() || conv->outputs() % kernels::quad_channels != 0)
      return library_stage(backend_, context_, graph_, *conv);
    // The depthwise layer would be computed again for each block of the next one's outputs.
    const bool gathers =
        next && next->is_pointwise() &&
        (std::max(conv->outputs(), next->outputs()) <= 2 * kernels::block_channels ||
         (next->outputs() <= kernels::block_channels && conv->outputs() <= 4 * kernels::block_channels));
    return gathers && goes_in_strips(*conv) ? depthwise_pointwise(*conv, *next) : depthwise(*conv);
  }

 private:
  using Runs = std::span<const ImageRun>;

  /// The convolution that a kernel could hand this one's result to.
  std::optional<ConvNode> follower(const ConvNode& conv) const {
    return ends_on_chip(conv) ? as_conv(graph_, graph_.only_reader(*conv.node)) : std::nullopt;
  }

  Stage max_pool(const net::WindowRule& window) {
    return stage(first_, window,
                 [layer = kernels::MaxPoolLayer{window.x, window.y}](cuda::Staging& staging, Runs runs) {
                   launch_max_pool(staging, runs, layer);
                 });
  }

  Stage dense(const ConvNode& conv) {
    return stage(first_, conv.conv->window,
                 [layer = weights_.dense(conv)](cuda::Staging& staging, Runs runs) {
                   launch_dense(staging, runs, layer);
                 });
  }

  Stage first_layer(const ConvNode& conv) {
    const net::WindowRule& window = conv.conv->window;
    return stage(first_, window,
                 [layer = weights_.dense(conv), taps = Size{window.x.taps, window.y.taps}](
                     cuda::Staging& staging, Runs runs) { launch_first_layer(staging, runs, layer, taps); });
  }

  Stage bottleneck(const ConvNode& first, const ConvNode& middle, const ConvNode& last) {
    const kernels::Bottleneck layers{weights_.dense(first), weights_.depthwise(middle), weights_.dense(last)};
    return stage(*last.node, middle.conv->window,
                 [layers](cuda::Staging& staging, Runs runs) { launch_bottleneck(staging, runs, layers); });
  }

  Stage tiled(const ConvNode& conv) {
    return stage(first_, conv.conv->window,
                 [layer = weights_.tiled(conv)](cuda::Staging& staging, Runs runs) {
                   launch_tiled(staging, runs, layer);
                 });
  }

  Stage depthwise(const ConvNode& conv) {
    return stage(first_, conv.conv->window,
                 [layer = weights_.depthwise(conv), in_strips = goes_in_strips(conv)](cuda::Staging& staging,
                                                                                      Runs runs) {
                   (in_strips ? kernels::launch_depthwise_3x3 : kernels::launch_depthwise)(staging, runs,
                                                                                           layer);
                 });
  }

  Stage depthwise_pointwise(const ConvNode& first, const ConvNode& second) {
    return stage(
        *second.node, first.conv->window,
        [before = weights_.depthwise(first), after = weights_.dense(second)](
            cuda::Staging& staging, Runs runs) { launch_depthwise_pointwise(staging, runs, before, after); });
  }

  /// The 2x2 maximum that a kernel could hand this layer's result to.
  const net::Node* pool_after(const ConvNode& conv) const {
    const net::Node* const next = graph_.only_reader(*conv.node);
    return conv.conv->activation.kind == ops::Activation::Kind::relu &&
                   halves_the_sides(max_pool_window(next))
               ? next
               : nullptr;
  }

  Stage pointwise_depthwise(const ConvNode& first, const ConvNode& second) {
    const net::Node* const pool = pool_after(second);
    return stage(pool != nullptr ? *pool : *second.node, second.conv->window,
                 [before = weights_.dense(first), after = weights_.depthwise(second), pool](
                     cuda::Staging& staging, Runs runs) {
                   launch_pointwise_depthwise(staging, runs, before, after, pool != nullptr);
                 });
  }

  Stage stem(const ConvNode& first, const ConvNode& second, const ConvNode& third) {
    const net::Node* const pool = pool_after(third);
    const net::Node& last = pool != nullptr ? *pool : *third.node;
    const kernels::Stem layers{weights_.dense(first), weights_.dense(second), weights_.depthwise(third),
                               pool != nullptr};
    const Wiring wiring{.in = first_.inputs[0], .out = last.outputs[0], .window = first.conv->window};
    const bool alone_reads_input = wiring.in == graph_.inputs[0].value && graph_.readers(wiring.in) == 1;
    return {
        .nodes = static_cast<std::size_t>(&last - &first_ + 1),
        .inputs = {wiring.in},
        .outputs = {wiring.out},
        .kernel = stem_kernel(backend_, context_, wiring, std::move(weights_), layers, alone_reads_input)};
  }

  Stage stage(const net::Node& last, const net::WindowRule& window, LaunchLayer launch) {
    Wiring wiring{.in = first_.inputs[0], .out = last.outputs[0], .window = window};
    if (const std::optional<ConvNode> conv = as_conv(graph_, &last)) {
      wiring.residual = conv->residual();
      if (!conv->is_piecewise_linear()) wiring.activation = conv->conv->activation;
    }
    return {.nodes = static_cast<std::size_t>(&last - &first_ + 1),
            .inputs = {wiring.in, wiring.residual},
            .outputs = {wiring.out},
            .kernel = layer_kernel(backend_, context_, wiring, std::move(weights_), std::move(launch))};
  }

  Backend& backend_;
  cuda::Context& context_;
  const net::Graph& graph_;
  const net::Node& first_;
  PackedWeights weights_;
};

}  // namespace

std::optional<Stage> fuse_layers(Backend& backend, cuda::Context& context, const net::Graph& graph,
                                 std::size_t first) {
  return StageBuilder(backend, context, graph, graph.nodes[first]).build();
}

}  // namespace facemill::gpu
