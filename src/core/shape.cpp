#include "core/shape.h"

#include "core/error.h"

namespace facemill {

Shape::Shape(std::span<const Index> sides) {
  for (const Index side : sides) push_back(side);
}

void Shape::push_back(Index side) {
  if (rank_ == max_rank) throw ShapeError("a tensor has more than " + std::to_string(max_rank) + " axes");
  sides_[rank_++] = side;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const Index side : shape) text += (text.empty() ? "" : "x") + std::to_string(side);
  return text.empty() ? "scalar" : text;
}

}  // namespace facemill
