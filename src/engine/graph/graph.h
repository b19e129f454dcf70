// The one form that every network takes, whichever file it came from.
//
// A graph describes one sample and fixes no picture size. Batching happens outside it: the executor runs
// many samples, of any mix of sizes, through the same nodes. Ops on images take NHWC.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/tensor.h"
#include "engine/graph/node.h"

namespace facemill::net {

struct Value {
  std::string name;
  std::shared_ptr<const Tensor> constant;  ///< Null for what is computed or fed in.
  bool whole = false;                      ///< The file calls it an integer or a truth value.
};

struct Input {
  ValueId value = no_value;
  Shape declared;  ///< -1 where the file leaves a side open. Other sizes work wherever the nodes allow.
};

struct Graph {
  std::string source;  ///< The file's name, for messages.
  std::vector<Value> values;
  /// In running order. A node directly follows the maker of its first input whenever it is the only reader
  /// of that value, so a chain that a back end could fuse is a run of neighbours.
  std::vector<Node> nodes;
  std::vector<Input> inputs;
  /// Each is a value of its own, named as in the file, and not an input. It may be a constant.
  std::vector<ValueId> outputs;
  /// It must not run in fp16, in which its values would overflow or its positions be rounded.
  bool needs_f32 = false;

  /// Null unless the value is a constant. `no_value` is allowed.
  const Tensor* constant(ValueId value) const {
    return value == no_value ? nullptr : values[value].constant.get();
  }
  /// How many node inputs and graph outputs name the value.
  int readers(ValueId value) const;

  /// The node after `node`, if that alone reads its result, and as its first input.
  const Node* only_reader(const Node& node) const;

  /// For a node to compute.
  ValueId add_value();
  ValueId add_constant(Tensor tensor);
};

}  // namespace facemill::net
