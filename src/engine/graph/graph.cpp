#include "engine/graph/graph.h"

#include <algorithm>

namespace facemill::net {

int Graph::readers(ValueId value) const {
  auto count = std::count(outputs.begin(), outputs.end(), value);
  for (const Node& node : nodes) count += std::count(node.inputs.begin(), node.inputs.end(), value);
  return static_cast<int>(count);
}

const Node* Graph::only_reader(const Node& node) const {
  const Node* const next = &node + 1;
  const bool follows = &node != &nodes.back() && next->input(0) == node.outputs[0];
  return follows && readers(node.outputs[0]) == 1 ? next : nullptr;
}

ValueId Graph::add_value() {
  values.emplace_back();
  return static_cast<ValueId>(values.size() - 1);
}

ValueId Graph::add_constant(Tensor tensor) {
  const ValueId value = add_value();
  values[value].constant = std::make_shared<const Tensor>(std::move(tensor));
  return value;
}

}  // namespace facemill::net
