#include "engine/graph/optimise.h"

#include <algorithm>
#include <utility>

namespace facemill::net {
namespace {

using ops::BinaryFunction;
using ActivationKind = ops::Activation::Kind;

/// By ValueId.
struct Uses {
  std::vector<int> maker;  ///< The node's place, or -1.
  std::vector<int> readers;

  explicit Uses(const Graph& graph) : maker(graph.values.size(), -1), readers(graph.values.size()) {
    for (std::size_t place = 0; place < graph.nodes.size(); ++place) {
      maker[graph.nodes[place].outputs[0]] = static_cast<int>(place);
      for (const ValueId input : graph.nodes[place].inputs)
        if (input != no_value) ++readers[input];
    }
    for (const ValueId output : graph.outputs) ++readers[output];
  }
  /// The maker of a value that has one reader, or -1.
  int private_maker(ValueId value) const { return readers[value] == 1 ? maker[value] : -1; }
};

/// Also drops nodes that have lost their output.
void remove_dead_nodes(Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  for (const ValueId output : graph.outputs) needed[output] = true;
  const auto is_dead = [&](const Node& node) { return node.outputs.empty() || !needed[node.outputs[0]]; };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (is_dead(*node)) continue;
    for (const ValueId input : node->inputs)
      if (input != no_value) needed[input] = true;
  }
  std::erase_if(graph.nodes, is_dead);
}

/// Null unless the node ends in an activation that is still unused.
ops::Activation* free_activation(Node& node) {
  const auto find = [](auto& op) -> ops::Activation* {
    if constexpr (requires { op.activation; }) {
      if (op.activation.kind == ActivationKind::none) return &op.activation;
    }
    return nullptr;
  };
  return std::visit(find, node.op);
}

void set_input(Node& node, std::size_t slot, ValueId value) {
  if (node.inputs.size() <= slot) node.inputs.resize(slot + 1, no_value);
  node.inputs[slot] = value;
}

/// Goes through the nodes once, and merges each with one before it where it can.
class Fuser {
 public:
  Fuser(Graph& graph, Shapes shapes) : graph_(graph), shapes_(std::move(shapes.of)), uses_(graph) {}

  void run() {
    for (Node& node : graph_.nodes) {
      if (node.is<Conv>()) absorb_padding(node);
      if (node.is<Unary>()) merge_activation(node);
      if (node.is<Binary>()) merge_arithmetic(node);
    }
  }

 private:
  Node* private_maker(ValueId value) {
    const int place = uses_.private_maker(value);
    return place < 0 ? nullptr : &graph_.nodes[place];
  }

  /// The op that makes the value by adding zeros, if there is one.
  const Pad* zero_padding(ValueId value) const {
    const Pad* pad =
        uses_.maker[value] < 0 ? nullptr : std::get_if<Pad>(&graph_.nodes[uses_.maker[value]].op);
    if (pad == nullptr || pad->mode != ops::PadMode::constant || pad->value != 0) return nullptr;
    const auto crops = [](int amount) { return amount < 0; };
    return std::any_of(pad->before.begin(), pad->before.end(), crops) ||
                   std::any_of(pad->after.begin(), pad->after.end(), crops)
               ? nullptr
               : pad;
  }
  /// The input of the value's maker, which gains a reader.
  ValueId bypass(ValueId value) {
    const ValueId source = graph_.nodes[uses_.maker[value]].inputs[0];
    ++uses_.readers[source];
    return source;
  }

  void absorb_padding(Node& conv) {
    WindowRule& window = std::get<Conv>(conv.op).window;
    const Pad* pad = zero_padding(conv.inputs[Conv::in]);
    if (pad == nullptr || window.padding != WindowRule::Padding::given) return;
    if (pad->before[0] + pad->after[0] + pad->before[3] + pad->after[3] != 0) return;
    window.y.pad_before += pad->before[1];
    window.x.pad_before += pad->before[2];
    window.pad_bottom += pad->after[1];
    window.pad_right += pad->after[2];
    conv.inputs[Conv::in] = bypass(conv.inputs[Conv::in]);
  }

  /// `earlier` takes over the place and the output of `later`.
  void replace(Node& later, Node& earlier) {
    earlier.outputs = later.outputs;
    later = std::exchange(earlier, {});
  }

  void merge_activation(Node& node) {
    const Unary op = std::get<Unary>(node.op);
    Node* previous = private_maker(node.inputs[0]);
    Node* source = previous;
    while (source != nullptr && source->relabels()) source = private_maker(source->inputs[0]);
    ops::Activation* slot = source == nullptr ? nullptr : free_activation(*source);
    if (slot == nullptr || op.function != ops::UnaryFunction::identity || !op.activation.fuses()) return;
    *slot = op.activation;
    replace(node, *previous);
  }

  void merge_arithmetic(Node& node) {
    const BinaryFunction function = std::get<Binary>(node.op).function;
    std::array<ValueId, 2> operands{node.inputs[0], node.inputs[1]};
    const bool commutes = function == BinaryFunction::add || function == BinaryFunction::multiply;
    // The convolution that runs later takes a sum, so that the other's result is not kept waiting.
    if (commutes && uses_.maker[operands[0]] < uses_.maker[operands[1]]) std::swap(operands[0], operands[1]);
    for (int turn = 0; turn < (commutes ? 2 : 1); ++turn, std::swap(operands[0], operands[1])) {
      Node* maker = private_maker(operands[0]);
      if (maker != nullptr && maker->is<Normalize>() && shapes_[node.outputs[0]] == shapes_[operands[0]] &&
          merge_weights(*maker, function, operands[1]))
        return replace(node, *maker);
      if (maker == nullptr || !maker->is<Conv, ConvTranspose>() || free_activation(*maker) == nullptr)
        continue;
      if (shapes_[node.outputs[0]] != shapes_[operands[0]]) continue;
      const bool merged = graph_.constant(operands[1]) != nullptr
                              ? merge_constant(*maker, function, *graph_.constant(operands[1]))
                              : function == BinaryFunction::add && merge_residual(*maker, operands[1]);
      if (merged) return replace(node, *maker);
    }
  }

  /// Takes in the scale or the shift of a layer norm or an instance norm.
  bool merge_weights(Node& norm, BinaryFunction function, ValueId weights) {
    const Shape& in = shapes_[norm.outputs[0]];
    const Shape& shape = shapes_[weights];
    const bool fits = std::get<Normalize>(norm.op).kind == Normalize::Kind::standard &&
                      graph_.constant(weights) != nullptr && shape.rank() > 0 && shape.back() > 1 &&
                      shape.back() == shape.elements() && shape.back() == in.back();
    const std::size_t slot = function == BinaryFunction::multiply ? Normalize::scale : Normalize::shift;
    if (!fits || (function != BinaryFunction::multiply && function != BinaryFunction::add) ||
        norm.inputs.size() > slot)
      return false;
    set_input(norm, slot, weights);
    return true;
  }

  bool merge_residual(Node& conv, ValueId other) {
    if (!conv.is<Conv>() || conv.input(Conv::residual) != no_value ||
        shapes_[other] != shapes_[conv.outputs[0]])
      return false;
    const Pad* pad = zero_padding(other);
    const bool adds_channels = pad != nullptr && pad->before == std::vector{0, 0, 0, 0} &&
                               pad->after == std::vector{0, 0, 0, pad->after[3]};
    set_input(conv, Conv::residual, adds_channels ? bypass(other) : other);
    return true;
  }

  /// Takes in a bias, a batch norm's two halves, or PReLU.
  bool merge_constant(Node& conv, BinaryFunction function, const Tensor& constant) {
    if (constant.shape.rank() > 0 && constant.shape.back() != constant.shape.elements()) return false;
    Tensor by_channel = Tensor::zeros({shapes_[conv.outputs[0]][3]});
    for (std::size_t c = 0; c < by_channel.values.size(); ++c)
      by_channel.values[c] = constant.values[c % constant.values.size()];
    if (function == BinaryFunction::prelu && conv.is<Conv>()) {
      free_activation(conv)->kind = ActivationKind::leaky_relu;
      set_input(conv, Conv::slopes, add_constant(std::move(by_channel)));
      return true;
    }
    const bool shifts = function == BinaryFunction::add || function == BinaryFunction::subtract;
    const bool scales = (function == BinaryFunction::multiply || function == BinaryFunction::divide) &&
                        conv.input(Conv::residual) == no_value &&
                        graph_.constant(conv.input(Conv::weights)) != nullptr;
    const bool has_bias = conv.input(Conv::bias) != no_value;
    if (!(shifts || scales) || (has_bias && graph_.constant(conv.input(Conv::bias)) == nullptr)) return false;
    // Weights that other nodes share would have to be copied for each.
    if (scales && uses_.readers[conv.inputs[Conv::weights]] > 1) return false;
    if (!has_bias) set_input(conv, Conv::bias, add_constant(Tensor::zeros(by_channel.shape)));
    apply_by_channel(conv.inputs[Conv::bias], function, by_channel);
    if (scales) apply_by_channel(conv.inputs[Conv::weights], function, by_channel);
    return true;
  }

  /// Replaces a constant whose slowest axis is the channel.
  void apply_by_channel(ValueId& value, BinaryFunction function, const Tensor& by_channel) {
    Tensor changed = *graph_.constant(value);
    const std::size_t run = changed.values.size() / by_channel.values.size();
    for (std::size_t i = 0; i < changed.values.size(); ++i)
      changed.values[i] = ops::apply(function, changed.values[i], by_channel.values[i / run]);
    if (--uses_.readers[value] == 0) graph_.values[value].constant.reset();
    value = add_constant(std::move(changed));
  }

  ValueId add_constant(Tensor tensor) {
    shapes_.push_back(tensor.shape);
    uses_.maker.push_back(-1);
    uses_.readers.push_back(1);
    return graph_.add_constant(std::move(tensor));
  }

  Graph& graph_;
  std::vector<Shape> shapes_;
  Uses uses_;  ///< Counts too many readers once nodes have died, which is safe.
};

/// Moves each chain down to where it ends. Only a chain's last value has readers outside it, so the order
/// stays valid.
void gather_chains(Graph& graph) {
  const Uses uses(graph);
  std::vector<int> previous;
  std::vector<bool> continued(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    previous.push_back(uses.private_maker(node.inputs[0]));
    if (previous.back() >= 0) continued[previous.back()] = true;
  }
  std::vector<Node> ordered;
  for (int end = 0; end < std::ssize(graph.nodes); ++end) {
    if (continued[end]) continue;
    const Index start = std::ssize(ordered);
    for (int place = end; place >= 0; place = previous[place])
      ordered.push_back(std::move(graph.nodes[place]));
    std::reverse(ordered.begin() + start, ordered.end());
  }
  graph.nodes = std::move(ordered);
}

void remove_dead_values(Graph& graph) {
  std::vector<Value> kept;
  std::vector<ValueId> new_id(graph.values.size(), no_value);
  const auto keep = [&](ValueId& value) {
    if (value == no_value) return;
    if (new_id[value] == no_value) {
      new_id[value] = static_cast<ValueId>(kept.size());
      kept.push_back(std::move(graph.values[value]));
    }
    value = new_id[value];
  };
  for (Input& input : graph.inputs) keep(input.value);
  for (Node& node : graph.nodes) {
    std::for_each(node.inputs.begin(), node.inputs.end(), keep);
    keep(node.outputs[0]);
  }
  std::for_each(graph.outputs.begin(), graph.outputs.end(), keep);
  graph.values = std::move(kept);
}

}  // namespace

void optimise(Graph& graph, Shapes shapes) {
  remove_dead_nodes(graph);
  Fuser(graph, std::move(shapes)).run();
  tidy(graph);
}

void tidy(Graph& graph) {
  remove_dead_nodes(graph);
  gather_chains(graph);
  remove_dead_values(graph);
}

}  // namespace facemill::net
