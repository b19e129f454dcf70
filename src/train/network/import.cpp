#include "train/network/import.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/error.h"
#include "engine/graph/node_view.h"

namespace facemill::train {
namespace {

/// Thrown for a node that cannot be trained.
struct NoGradient {};

void require(bool trainable) {
  if (!trainable) throw NoGradient{};
}

Resizing resizing_of(const net::Resize& op) {
  using From = net::Resize::Grid;
  using enum ops::Sampling::Kind;
  require(op.sampling.kind != cubic && !op.sampling.antialias && op.grid != From::crop);
  if (op.grid == From::half_pixel_unshifted) {
    require(op.sampling.kind == floor);
    return {Resizing::Grid::half_pixel, round_up};
  }
  return {op.grid == From::asymmetric      ? Resizing::Grid::asymmetric
          : op.grid == From::align_corners ? Resizing::Grid::align_corners
                                           : Resizing::Grid::half_pixel,
          op.sampling.kind};
}

/// From out x taps x taps x (in / groups) to in x taps x taps x (out / groups).
Tensor swap_sides(const Tensor& weights, Index groups) {
  const Index outputs = weights.shape[0] / groups;
  const Index taps = weights.shape.elements(1, 3);
  const Index inputs = weights.shape[3];
  Tensor swapped = Tensor::zeros({groups * inputs, weights.shape[1], weights.shape[2], outputs});
  auto next = weights.values.begin();
  for (Index out = 0; out < groups * outputs; ++out)
    for (Index tap = 0; tap < taps; ++tap)
      for (Index in = 0; in < inputs; ++in)
        swapped.values[((out / outputs * inputs + in) * taps + tap) * outputs + out % outputs] = *next++;
  return swapped;
}

/// With leading sides of 1.
Shape as_images(const Shape& shape) {
  require(shape.rank() <= 4);
  Shape images{1, 1, 1, 1};
  for (int axis = 0; axis < shape.rank(); ++axis) images[4 - shape.rank() + axis] = shape[axis];
  require(images[0] == 1);
  return images;
}

/// Adds one node's layers to the model. Each call returns the value that stands for the node's output.
struct Translator : net::NodeView {
  Model& model;
  const std::map<net::ValueId, ValueId>& translated;

  /// The input as an NHWC image. It may also be a vector of channels.
  ValueId image(std::size_t slot = 0) const {
    require(contents(slot) == nullptr);
    const ValueId id = translated.at(node.input(slot));
    require(model.values[id].shape == as_images(shape(slot)));
    return id;
  }
  const Tensor& constant(std::size_t slot) const {
    require(contents(slot) != nullptr);
    return *contents(slot);
  }
  ValueId stored(std::size_t slot, Value::Role role) const {
    return model.add_value(role, {as_images(shape(slot)), constant(slot).values});
  }
  ValueId image_or_constant(std::size_t slot) const {
    return contents(slot) == nullptr ? image(slot) : stored(slot, Value::Role::fixed);
  }
  Shape out_shape() const { return as_images(shapes.of[node.outputs[0]]); }

  ValueId add(const Op& op, std::vector<ValueId> inputs) const {
    return model.add_layer(op, std::move(inputs), tensor::image_size(out_shape()), out_shape()[3]);
  }
  ValueId activated(ValueId id, const ops::Activation& activation) const {
    return activation.kind == ops::Activation::Kind::none ? id : add(activation, {id});
  }
  ValueId prelu(ValueId id, std::size_t slot) const {
    const Index slopes = shape(slot).elements();
    require(slopes == 1 || slopes == as_images(shape(slot))[3]);
    return add(Prelu{}, {id, stored(slot, Value::Role::parameter)});
  }
  /// cuDNN pads both sides alike, so the more that a window needs after the image is a layer of its own.
  ValueId evenly_padded(const ops::Window& window) const {
    const auto side = [](const ops::Slide& slide, int in, int out) {
      return std::max(in, slide.source(out - 1, slide.taps - 1) + 1 - slide.pad_before);
    };
    const Size size{side(window.x, window.in.width, window.out.width),
                    side(window.y, window.in.height, window.out.height)};
    return size == window.in ? image() : model.add_layer(Pad{{0, 0, 0, 0}}, {image()}, size, shape(0)[3]);
  }
  ValueId convolution(const ops::Window& window, int groups, bool transposed) const {
    require(window.x.pad_before >= 0 && window.y.pad_before >= 0);
    const Tensor& weights = constant(net::Conv::weights);
    std::vector inputs{
        transposed ? image() : evenly_padded(window),
        model.add_value(Value::Role::weight, transposed ? swap_sides(weights, groups) : weights)};
    if (has(net::Conv::bias))
      inputs.push_back(
          model.add_value(Value::Role::parameter, {{out_shape()[3]}, constant(net::Conv::bias).values}));
    return add(Convolution{{{window.x, window.y}, groups}, transposed}, inputs);
  }

  ValueId operator()(const net::Conv& op) const {
    ValueId id = convolution(op.window.over(shape(0)), op.groups, false);
    if (has(net::Conv::residual)) {
      ValueId residual = image_or_constant(net::Conv::residual);
      if (model.values[residual].channels() != out_shape()[3])
        residual = add(Pad{{0, 0, 0, 0}}, {image(net::Conv::residual)});
      id = add(Add{}, {id, residual});
    }
    return has(net::Conv::slopes) ? prelu(id, net::Conv::slopes) : activated(id, op.activation);
  }
  ValueId operator()(const net::ConvTranspose& op) const {
    return activated(convolution(op.window.spread_from(shape(0)), op.groups, true), op.activation);
  }
  ValueId operator()(const net::Pool& op) const {
    using enum ops::PoolKind;
    const ops::Window window = op.window.over(shape(0));
    require(op.kind != average_with_padding || !op.window.ceil_mode);
    require(op.kind == max || (window.x.dilation == 1 && window.y.dilation == 1));
    return add(Pooling{{window.x, window.y}, op.kind}, {image()});
  }
  ValueId operator()(const net::Unary& op) const {
    require(op.function == ops::UnaryFunction::identity);
    return activated(image(), op.activation);
  }
  ValueId operator()(const net::Binary& op) const { return activated(binary(op.function), op.activation); }
  ValueId binary(ops::BinaryFunction function) const {
    using From = ops::BinaryFunction;
    if (function == From::prelu) return prelu(image(), 1);
    const std::vector inputs{image_or_constant(0), image_or_constant(1)};
    if (function == From::add) return add(Add{}, inputs);
    if (function == From::subtract) return add(Add{-1}, inputs);
    require(function == From::multiply || (function == From::divide && contents(1) != nullptr));
    if (function == From::divide)
      for (float& divisor : model.values[inputs[1]].contents) divisor = 1 / divisor;
    return add(Multiply{}, inputs);
  }
  ValueId operator()(const net::Reduce& op) const {
    require(op.reduction == ops::Reduction::mean && shape(0).rank() == 4 && op.first == 1 && op.last == 3);
    return add(Mean{}, {image()});
  }
  ValueId operator()(const net::Resize& op) const { return add(resizing_of(op), {image()}); }
  ValueId operator()(const net::Concat& op) const {
    require(op.axis == shape(0).rank() - 1);
    std::vector<ValueId> inputs;
    for (std::size_t slot = 0; slot < node.inputs.size(); ++slot) inputs.push_back(image(slot));
    return add(Concat{}, inputs);
  }
  ValueId operator()(const net::Pad& op) const {
    const auto grows = [](int amount) { return amount >= 0; };
    require(op.mode == ops::PadMode::constant && op.value == 0 && op.before.size() == 4 &&
            std::all_of(op.before.begin(), op.before.end(), grows) &&
            std::all_of(op.after.begin(), op.after.end(), grows));
    return add(Pad{{0, op.before[1], op.before[2], op.before[3]}}, {image()});
  }
  /// Reshaping or transposing a single pixel's channels, as around a dense layer, changes nothing.
  ValueId operator()(const auto& /*op*/) const {
    require(node.is<net::Reshape, net::Regroup, net::Transpose>() && contents(0) == nullptr);
    const ValueId id = translated.at(node.input(0));
    const Shape& to = shapes.of[node.outputs[0]];
    require(model.size_of(id).area() == 1 && std::find(to.begin(), to.end(), to.elements()) != to.end());
    return id;
  }
};

/// Whether a node that makes the output only presents the scores before it in another way.
bool only_presents(const net::Node& node) {
  if (const auto* op = std::get_if<net::Normalize>(&node.op))
    return op->kind != net::Normalize::Kind::standard;
  if (const auto* op = std::get_if<net::Reduce>(&node.op)) return op->reduction == ops::Reduction::arg_max;
  return node.relabels() || node.is<net::Transpose>();
}

/// The nodes that `output` needs, in running order.
std::vector<const net::Node*> nodes_for(const net::Graph& graph, const net::Shapes& shapes,
                                        net::ValueId output) {
  std::vector<const net::Node*> nodes;
  std::set wanted{output};
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!wanted.contains(node->outputs[0]) || shapes.known[node->outputs[0]] != nullptr) continue;
    for (std::size_t slot = 0; slot < node->data_inputs(); ++slot) wanted.insert(node->inputs[slot]);
    if (!nodes.empty() || !only_presents(*node)) nodes.push_back(&*node);
  }
  std::reverse(nodes.begin(), nodes.end());
  return nodes;
}

[[noreturn]] void refuse_graph(const net::Graph& graph, std::string_view reason) {
  throw ModelError(fmt::format("{}: cannot be fine-tuned: {}", graph.source, reason));
}

/// One node of each op. Later ones may have failed only because the first did.
std::string name_first_few(const std::vector<const net::Node*>& nodes) {
  constexpr std::size_t most = 4;
  std::set<std::string> ops;
  std::vector<std::string> names;
  for (const net::Node* node : nodes) {
    // A transpose that the importer has added bears its neighbour's name.
    const std::string name = (node->is<net::Transpose>() ? "change of layout at " : "") + node->name;
    if (names.size() < most && ops.insert(name.substr(0, name.find(' '))).second) names.push_back(name);
  }
  return fmt::to_string(fmt::join(names, ", "));
}

Shape input_shape(const net::Graph& graph, Size size) {
  const bool one_picture = graph.inputs.size() == 1 && graph.inputs[0].declared.rank() == 4;
  const Index declared = one_picture ? graph.inputs[0].declared[3] : 0;
  if (declared == 0 || declared == 2 || declared > 4) refuse_graph(graph, "its input is not one picture");
  return {1, size.height, size.width, declared < 0 ? 3 : declared};
}

}  // namespace

Model import_model(const net::Graph& graph, Size input, int output) {
  const Shape picture = input_shape(graph, input);
  if (output >= std::ssize(graph.outputs)) refuse_graph(graph, fmt::format("it has no output {}", output));
  const net::Shapes shapes = net::infer_shapes(graph, {&picture, 1});

  Model model;
  std::map<net::ValueId, ValueId> translated{{graph.inputs[0].value, model.add_image(input, picture[3])}};
  std::vector<const net::Node*> refused;
  for (const net::Node* node : nodes_for(graph, shapes, graph.outputs[output])) {
    const net::ValueId made = node->outputs[0];
    try {
      translated[made] = std::visit(Translator{{graph, shapes, *node}, model, translated}, node->op);
    } catch (const NoGradient&) {
      // A stand-in lets the search go on, so that one message can name several ops.
      refused.push_back(node);
      Shape shape = shapes.of[made];
      while (shape.rank() < 4) shape.push_back(1);
      translated[made] = model.add_value(Value::Role::computed, {shape, {}});
    }
  }
  if (!refused.empty()) {
    refuse_graph(graph, fmt::format("there is no gradient for its {}, as used there; see docs/training.md",
                                    name_first_few(refused)));
  }
  if (model.layers.empty() || model.size_of(model.output()).area() == 1)
    refuse_graph(graph,
                 "its output is not a map of the picture, as a segmenter's or a heat-map landmarker's is");
  return model;
}

}  // namespace facemill::train
