#pragma once

#include <array>
#include <initializer_list>
#include <span>
#include <string>

#include "core/data_type.h"

namespace facemill {

/// The sides of a dense row-major tensor. Rank 0 is a scalar. Plain data, so that jobs can carry it.
class Shape {
 public:
  static constexpr int max_rank = 8;

  Shape() = default;
  /// Both throw ShapeError beyond `max_rank`.
  Shape(std::initializer_list<Index> sides) : Shape(std::span(sides.begin(), sides.size())) {}
  explicit Shape(std::span<const Index> sides);

  FM_HOST_DEVICE int rank() const { return rank_; }
  FM_HOST_DEVICE Index operator[](int axis) const { return sides_[axis]; }
  FM_HOST_DEVICE Index& operator[](int axis) { return sides_[axis]; }
  FM_HOST_DEVICE Index back() const { return sides_[rank_ - 1]; }
  const Index* begin() const { return sides_.data(); }
  const Index* end() const { return sides_.data() + rank_; }

  /// The product of the sides from axis `first` up to, but without, axis `last`.
  FM_HOST_DEVICE Index elements(int first, int last) const {
    Index product = 1;
    for (int axis = first; axis < last; ++axis) product *= sides_[axis];
    return product;
  }
  FM_HOST_DEVICE Index elements() const { return elements(0, rank_); }

  /// Throws ShapeError beyond `max_rank`.
  void push_back(Index side);

  bool operator==(const Shape&) const = default;

 private:
  std::array<Index, max_rank> sides_{};
  int rank_ = 0;
};

/// "1x3x640x640", or "scalar".
std::string to_string(const Shape& shape);

}  // namespace facemill
