#include "engine/graph/unspread.h"

#include <utility>

#include "engine/graph/optimise.h"

namespace facemill::net {
namespace {

/// The side of its windows, or 0 if the node is not one for this.
int block_of(const Graph& graph, const Node& node) {
  const auto* op = std::get_if<ConvTranspose>(&node.op);
  if (op == nullptr || op->groups != 1 || graph.constant(node.input(Conv::weights)) == nullptr ||
      (node.input(Conv::bias) != no_value && graph.constant(node.input(Conv::bias)) == nullptr))
    return 0;
  const ops::Slide tiling{.taps = op->window.x.taps, .stride = op->window.x.taps};
  return op->window == WindowRule{.x = tiling, .y = tiling} ? tiling.taps : 0;
}

/// From outputs x taps x inputs to (taps x outputs) x inputs. A bias has one tap, which is repeated.
Tensor by_tap(const Tensor& tensor, Index outputs, Index taps, Index inputs) {
  const Index own_taps = std::ssize(tensor.values) / outputs / inputs;
  Tensor result{{taps * outputs, 1, 1, inputs}};
  for (Index row = 0; row < taps * outputs; ++row) {
    const auto first = tensor.values.begin() + (row % outputs * own_taps + row / outputs % own_taps) * inputs;
    result.values.insert(result.values.end(), first, first + inputs);
  }
  return result;
}

}  // namespace

void unspread(Graph& graph) {
  for (auto node = graph.nodes.begin(); node != graph.nodes.end(); ++node) {
    const int block = block_of(graph, *node);
    if (block < 2) continue;
    const Shape shape = graph.constant(node->inputs[Conv::weights])->shape;
    for (const std::size_t slot : {Conv::weights, Conv::bias}) {
      if (const Tensor* tensor = graph.constant(node->input(slot)))
        node->inputs[slot] = graph.add_constant(
            by_tap(*tensor, shape[0], Index{block} * block, slot == Conv::bias ? 1 : shape[3]));
    }
    node->op = Conv{.activation = std::get<ConvTranspose>(node->op).activation};
    const ValueId deep = graph.add_value();
    Node spread{node->name, DepthToSpace{block}, {deep}, std::exchange(node->outputs, {deep})};
    node = graph.nodes.insert(node + 1, std::move(spread));
  }
  tidy(graph);
}

}  // namespace facemill::net
