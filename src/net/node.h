// The ops of a graph, with their attributes.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/shape.h"
#include "ops/activation.h"
#include "ops/window.h"

namespace facemill::net {

using ValueId = int;
inline constexpr ValueId no_value = -1;

/// A sliding window before the input's size is known.
struct WindowRule {
  enum class Padding : std::uint8_t {
    given,       ///< Each slide's `pad_before`, with `pad_right` and `pad_bottom`.
    same_upper,  ///< The output is ceil(input / stride); an odd pixel of padding goes after.
    same_lower,
  };

  ops::Slide x;
  ops::Slide y;
  Padding padding = Padding::given;
  int pad_right = 0;
  int pad_bottom = 0;
  bool ceil_mode = false;

  /// The window over an NHWC input of this shape. Throws ShapeError if it does not fit.
  ops::Window over(const Shape& input) const;
};

/// See ops::Conv. A residual with fewer channels than the output is extended with zeros.
struct Conv {
  enum Slot : std::uint8_t { in, weights, bias, residual, slopes };  ///< Positions in `Node::inputs`.

  WindowRule window;
  int groups = 1;
  ops::Activation activation;
};

struct Pool {
  enum class Kind : std::uint8_t { max, average, average_with_padding };

  Kind kind = Kind::max;
  WindowRule window;
};

using Op = std::variant<Conv, Pool>;

struct Node {
  std::string name;  ///< The op's name in the model file, for messages.
  Op op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;

  /// `no_value` for an optional input that is absent.
  ValueId input(std::size_t slot) const { return slot < inputs.size() ? inputs[slot] : no_value; }
};

}  // namespace facemill::net
