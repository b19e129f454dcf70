#include "engine/graph/merge_heads.h"

#include <algorithm>
#include <map>

#include "engine/graph/constant_conv.h"
#include "engine/graph/optimise.h"

namespace facemill::net {
namespace {

/// Two AVX2 vectors, or one chunk of the GPU's. Wider layers waste little as they are.
constexpr int most_channels = 16;

struct Head {
  ConstantConv pointwise;
  ConstantConv depthwise;
};

std::optional<Head> head_at(const Graph& graph, std::size_t place) {
  const auto first = ConstantConv::of(graph, graph.nodes[place]);
  const auto second = ConstantConv::of(graph, graph.nodes[place + 1]);
  if (!first || !second) return {};
  const auto is_plain = [](const ConstantConv& layer) {
    return layer.residual() == no_value && layer.slopes == nullptr;
  };
  const ValueId between = first->node->outputs[0];
  const bool fits = first->conv->window == WindowRule{} && first->conv->groups == 1 &&
                    first->conv->activation.kind == ops::Activation::Kind::none && is_plain(*first) &&
                    second->node->inputs[0] == between && second->is_depthwise() && is_plain(*second) &&
                    second->outputs() == first->outputs() && graph.readers(between) == 1;
  return fits ? std::optional(Head{*first, *second}) : std::nullopt;
}

bool can_join(const std::vector<Head>& siblings, const Head& head) {
  int channels = head.depthwise.outputs();
  for (const Head& sibling : siblings) {
    if (sibling.depthwise.conv->window != head.depthwise.conv->window) return false;
    channels += sibling.depthwise.outputs();
  }
  return channels <= most_channels;
}

/// One layer with the outputs of that layer of every head, and no activation.
Node side_by_side(Graph& graph, const std::vector<Head>& heads, ConstantConv Head::*which, ValueId input) {
  const ConstantConv& model = heads.front().*which;
  Tensor weights{model.weights->shape};
  std::vector<float> bias;
  for (const Head& head : heads) {
    const ConstantConv& layer = head.*which;
    weights.values.insert(weights.values.end(), layer.weights->values.begin(), layer.weights->values.end());
    for (int i = 0; i < layer.outputs(); ++i)
      bias.push_back(layer.bias != nullptr ? layer.bias->values[i] : 0);
  }
  const Index outputs = weights.shape[0] = std::ssize(bias);
  const Conv op{model.conv->window, which == &Head::depthwise ? static_cast<int>(outputs) : 1};
  return {model.node->name,
          op,
          {input, graph.add_constant(std::move(weights)), graph.add_constant({{outputs}, bias})},
          {graph.add_value()}};
}

/// The nodes that make `layer`'s output from the channels of `merged` that start at `first`.
std::vector<Node> slice_of(Graph& graph, ValueId merged, int first, const ConstantConv& layer) {
  const auto bound = [&](int channel) { return graph.add_constant({{1}, {static_cast<float>(channel)}}); };
  const Node& old = *layer.node;
  Node slice{old.name, Slice{{3}, {1}}, {merged, bound(first), bound(first + layer.outputs())}, old.outputs};
  if (layer.conv->activation.kind == ops::Activation::Kind::none) return {slice};
  slice.outputs = {graph.add_value()};
  return {slice, {old.name, Unary{.activation = layer.conv->activation}, slice.outputs, old.outputs}};
}

}  // namespace

void merge_heads(Graph& graph) {
  std::map<ValueId, std::vector<Head>> by_input;
  for (std::size_t place = 0; place + 1 < graph.nodes.size(); ++place) {
    const std::optional<Head> head = head_at(graph, place);
    if (!head) continue;
    std::vector<Head>& siblings = by_input[graph.nodes[place].inputs[0]];
    if (can_join(siblings, *head)) siblings.push_back(*head);
  }
  std::erase_if(by_input, [](const auto& entry) { return entry.second.size() < 2; });

  // The merged nodes stand where the first head did. Each head's second node gives way to a slice, which
  // leaves its first unread.
  std::map<const Node*, std::vector<Node>> replacements;
  for (const auto& [input, heads] : by_input) {
    const Node first = side_by_side(graph, heads, &Head::pointwise, input);
    const Node second = side_by_side(graph, heads, &Head::depthwise, first.outputs[0]);
    replacements[heads.front().pointwise.node] = {first, second};
    int channel = 0;
    for (const Head& head : heads) {
      replacements[head.depthwise.node] = slice_of(graph, second.outputs[0], channel, head.depthwise);
      channel += head.depthwise.outputs();
    }
  }
  std::vector<Node> nodes;
  for (const Node& node : graph.nodes) {
    const std::vector<Node>& instead = replacements.try_emplace(&node, 1, node).first->second;
    nodes.insert(nodes.end(), instead.begin(), instead.end());
  }
  graph.nodes = std::move(nodes);
  tidy(graph);
}

}  // namespace facemill::net
