#include "engine/import/builder.h"

#include <algorithm>

#include "engine/graph/evaluate.h"
#include "engine/graph/node_view.h"
#include "engine/graph/optimise.h"
#include "engine/graph/require.h"
#include "engine/graph/samples.h"
#include "engine/import/compose.h"
#include "engine/import/idioms.h"

namespace facemill::net {
namespace {

constexpr std::size_t max_values = 200'000;

bool could_be_channels(Index side) { return side >= 1 && side <= 4; }

bool is_nchw(const Shape& picture, bool usually_nchw) {
  const bool second = could_be_channels(picture[1]);
  return second == could_be_channels(picture[3]) ? usually_nchw : second;
}

/// Fills open sides with ones that nearly every network accepts.
Shape trial_shape(Shape shape, int channel_axis) {
  for (int axis = 0; axis < shape.rank(); ++axis)
    if (shape[axis] < 0) shape[axis] = axis == 0 ? 1 : axis == channel_axis ? 3 : 256;
  return shape;
}

bool fits(const Shape& given, const Shape& declared) {
  return std::equal(given.begin(), given.end(), declared.begin(), declared.end(),
                    [](Index side, Index wanted) { return wanted < 0 || side == wanted; });
}

std::vector<int> inverse_of(const std::vector<int>& order) {
  std::vector<int> inverse(order.size());
  for (std::size_t axis = 0; axis < order.size(); ++axis) inverse[order[axis]] = static_cast<int>(axis);
  return inverse;
}

std::vector<int> channels_first(int rank) {
  std::vector<int> order = count_to(rank);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

/// Renames an op's axes so that it can run before the Transpose with this order. False if it cannot.
struct BeforeTranspose {
  const std::vector<int>& order;

  bool operator()(Concat& op) const { return op.axis = order[op.axis], true; }
  bool operator()(Slice& op) const { return rename(op.axes); }
  bool operator()(ShapeOf& op) const { return rename(op.axes); }
  bool operator()(Reduce& op) const { return rename(op.first, op.last); }
  bool operator()(Normalize& op) const { return rename(op.first, op.last); }
  bool operator()(Pad& op) const {
    const Pad given = op;
    for (std::size_t axis = 0; axis < order.size(); ++axis) {
      op.before[order[axis]] = given.before[axis];
      op.after[order[axis]] = given.after[axis];
    }
    return true;
  }
  template <class Other>
  bool operator()(Other& /*op*/) const {
    return std::is_same_v<Other, Unary> || std::is_same_v<Other, Binary> || std::is_same_v<Other, Select>;
  }

  bool rename(std::vector<int>& axes) const {
    for (int& axis : axes) axis = order[checked_axis(axis, static_cast<int>(order.size()))];
    return true;
  }
  /// The axes must remain neighbours.
  bool rename(int& first, int& last) const {
    if (first == last) return false;
    const int count = last - first;
    const auto [low, high] = std::minmax_element(order.begin() + first, order.begin() + last);
    first = *low;
    last = *high + 1;
    return last - first == count;
  }
};

}  // namespace

Builder::Builder(std::string source, InputLayout layout, Examples examples, std::size_t example_count)
    : layout_(layout), examples_(std::move(examples)), example_count_(example_count) {
  graph_.source = std::move(source);
}

ValueId Builder::input(const std::string& name, const std::optional<Shape>& declared, bool usually_nchw) {
  const Tensor* example = examples_ ? examples_(name) : nullptr;
  const bool is_picture = layout_ == InputLayout::nhwc && graph_.inputs.empty();
  Shape sides = declared ? *declared : example != nullptr ? example->shape : Shape{-1, -1, -1, -1};
  require(!is_picture || sides.rank() == 4, "{} is not the shape of a picture", sides);
  const bool nchw = sides.rank() == 4 && is_nchw(sides, usually_nchw);
  Shape trial = example != nullptr ? example->shape : trial_shape(sides, nchw ? 1 : 3);
  const bool batched = is_batch_for(trial, sides);
  if (batched) trial[0] = 1;
  if (!fits(trial, sides))
    misfit_ = fmt::format("its input '{}' is {}, and {} will not do", excerpt(name),
                          declared_to_string(sides), trial);
  require(trial.rank() == sides.rank(), "the number of axes differs");
  checked_elements(trial);
  if (is_picture && nchw) {
    sides = {sides[0], sides[2], sides[3], sides[1]};
    trial = {trial[0], trial[2], trial[3], trial[1]};
  }
  const ValueId value = new_value(trial);
  graph_.values[value].name = name;
  graph_.inputs.push_back({value, sides});
  if (example != nullptr && !batched) pinnable_.emplace_back(value, example);
  return is_picture && nchw ? to_nchw(*this, value) : value;
}

void Builder::output(ValueId value, const std::string& name, bool whole) {
  const auto is_input = [&](const Input& input) { return input.value == value; };
  if (std::count(graph_.outputs.begin(), graph_.outputs.end(), value) > 0 ||
      std::any_of(graph_.inputs.begin(), graph_.inputs.end(), is_input)) {
    value = append({origin_, Unary{}, {value}});
  }
  graph_.values[value].name = name;
  graph_.values[value].whole = whole;
  graph_.outputs.push_back(value);
}

void Builder::allow_for(std::size_t file_bytes) {
  // 8-bit weights come to an element a byte, and each may be widened, scaled, reshaped twice and transposed.
  spare_elements_ += 6 * static_cast<Index>(file_bytes);
}

Index Builder::reserve(const Shape& shape) {
  const Index elements = checked_elements(shape);
  require(elements <= spare_elements_, "the constants are out of all proportion to the file");
  return elements;
}

ValueId Builder::constant(Tensor tensor) {
  spare_elements_ -= reserve(tensor.shape);
  const ValueId value = new_value(tensor.shape);
  graph_.values[value].constant = std::make_shared<const Tensor>(std::move(tensor));
  return value;
}

ValueId Builder::add(Op op, std::vector<ValueId> inputs) {
  Node node{origin_, std::move(op), std::move(inputs)};
  for (std::size_t slot = 1; slot < node.inputs.size(); ++slot)
    if (slot >= node.data_inputs()) node.inputs[slot] = pinned(node.inputs[slot]);
  output_shape({graph_, shapes_, node});  // Everything below relies on its checks.
  if (auto* outer = std::get_if<Transpose>(&node.op)) {
    if (const Node* inner = transposer(node.inputs[0])) {
      for (int& axis : outer->order) axis = std::get<Transpose>(inner->op).order[axis];
      node.inputs = inner->inputs;
    }
    if (std::is_sorted(outer->order.begin(), outer->order.end())) return node.inputs[0];
  }
  ValueId moved = node.is<Reshape>() ? reshape_before_transpose(node) : add_before_transpose(node);
  if (moved == no_value) moved = add_before_squeeze(node);
  return moved != no_value ? moved : append(std::move(node));
}

ValueId Builder::add_before_transpose(Node node) {
  const Shape result = output_shape({graph_, shapes_, node});
  const auto data_end =
      node.inputs.begin() + static_cast<Index>(std::max<std::size_t>(node.data_inputs(), 1));
  // Following a small input that is broadcast would transpose a large one.
  const auto leader = std::find_if(node.inputs.begin(), data_end, [&](ValueId input) {
    return transposer(input) != nullptr && (!node.is<Binary, Select>() || shape(input) == result);
  });
  if (leader == data_end) return no_value;
  const std::vector<int> order = std::get<Transpose>(transposer(*leader)->op).order;
  if (!std::visit(BeforeTranspose{order}, node.op)) return no_value;
  for (auto input = node.inputs.begin(); input != data_end; ++input)
    *input = add(Transpose{inverse_of(order)}, {with_rank(*this, *input, static_cast<int>(order.size()))});
  const bool keeps_axes = !node.is<ShapeOf>();
  const ValueId moved = append(std::move(node));
  return keeps_axes ? add(Transpose{order}, {moved}) : moved;
}

/// Transformers turn pictures into tokens and back by reshapes that keep the channels, or the last two axes.
ValueId Builder::reshape_before_transpose(Node node) {
  const Node* const before = transposer(node.inputs[0]);
  const Shape in = shape(node.inputs[0]);
  const Shape out = output_shape({graph_, shapes_, node});
  if (before == nullptr || in.rank() < 3 || out.rank() < 3) return no_value;
  auto& op = std::get<Reshape>(node.op);
  op.in_order = std::get<Transpose>(before->op).order;
  if (op.in_order == channels_first(in.rank()) && std::equal(in.begin(), in.begin() + 2, out.begin())) {
    op.out_order = channels_first(out.rank());
  } else if (op.in_order == last_two_swapped(in.rank()) &&
             std::equal(in.end() - 2, in.end(), out.end() - 2)) {
    op.out_order = last_two_swapped(out.rank());
  } else if (op.in_order == std::vector{0, 2, 1, 3} && in == out) {
    op.out_order = op.in_order;  // Some leave a reshape that does nothing after an attention.
  } else {
    return no_value;
  }
  node.inputs[0] = before->inputs[0];
  const Transpose after{op.out_order};
  return add(after, {append(std::move(node))});
}

ValueId Builder::add_before_squeeze(Node node) {
  if (!node.is<Unary, Binary, Reduce, Normalize>()) return no_value;
  const int rank = output_shape({graph_, shapes_, node}).rank();
  const auto leader = std::find_if(node.inputs.begin(), node.inputs.end(), [&](ValueId input) {
    return leading_ones(*this, input) > 0 && this->rank(input) == rank;
  });
  if (leader == node.inputs.end()) return no_value;
  const int dropped = leading_ones(*this, *leader);
  for (ValueId& input : node.inputs)
    input = is_constant(input) ? input : with_rank(*this, input, rank + dropped);
  std::visit(
      [&](auto& op) {
        if constexpr (requires { op.first; }) op.first += dropped, op.last += dropped;
      },
      node.op);
  return without_leading_ones(*this, append(std::move(node)), dropped);
}

ValueId Builder::append(Node node) {
  if (const ValueId idiom = add_idiom(*this, node); idiom != no_value) return idiom;
  const ValueId value = new_value(output_shape({graph_, shapes_, node}));
  node.outputs = {value};
  const bool folds =
      std::all_of(node.inputs.begin(), node.inputs.end(), [&](ValueId v) { return is_constant(v); });
  // Folding must not blow a few numbers up into many.
  Index max_size = max_known_elements;
  if (folds)
    for (const ValueId input : node.inputs) max_size += shape(input).elements();
  auto contents = evaluate({graph_, shapes_, node}, max_size);
  if (contents) spare_elements_ -= reserve(contents->shape);
  if (folds && contents) {
    graph_.values[value].constant = std::move(contents);
  } else {
    shapes_.known[value] = std::move(contents);
    makers_[value] = static_cast<int>(graph_.nodes.size());
    graph_.nodes.push_back(std::move(node));
  }
  return value;
}

ValueId Builder::new_value(const Shape& shape) {
  require(graph_.values.size() < max_values, "the graph is over the limit of {} tensors", max_values);
  shapes_.of.push_back(shape);
  shapes_.known.emplace_back();
  makers_.push_back(-1);
  graph_.values.emplace_back();
  return static_cast<ValueId>(graph_.values.size() - 1);
}

std::optional<Node> Builder::maker(ValueId value) const {
  if (value == no_value || makers_[value] < 0) return {};
  return graph_.nodes[makers_[value]];
}

const Node* Builder::transposer(ValueId value) const {
  if (value == no_value || makers_[value] < 0) return nullptr;
  const Node& maker = graph_.nodes[makers_[value]];
  return maker.is<Transpose>() ? &maker : nullptr;
}

Shape Builder::shape(ValueId value) const {
  require(value != no_value, "an input is missing");
  return shapes_.of[value];
}

ValueId Builder::pinned(ValueId value) {
  for (const auto& [input, example] : pinnable_)
    if (input == value) return constant(*example);
  return value;
}

const std::vector<float>& Builder::values(ValueId value) {
  require(value != no_value, "an input is missing");
  const Tensor* tensor = graph_.constant(pinned(value));
  if (tensor == nullptr) refuse("a setting that is computed instead of constant is not supported");
  return tensor->values;
}

float Builder::number(ValueId value) {
  const std::vector<float>& contents = values(value);
  require(contents.size() == 1, "expected one number, not {}", contents.size());
  return contents[0];
}

std::vector<int> Builder::integers(ValueId value) {
  std::vector<int> result;
  for (const float number : values(value)) result.push_back(checked_int(to_index(number)));
  return result;
}

Graph Builder::finish() {
  require(!graph_.outputs.empty(), "the model has no outputs");
  optimise(graph_, shapes_);
  return std::move(graph_);
}

}  // namespace facemill::net
