#include "engine/tensor/view.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/error.h"
#include "engine/tensor/contract.h"

namespace facemill::tensor {

Layout Layout::dense(const Shape& shape) {
  Layout layout{shape, shape};
  Index stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const bool fits = shape[axis] >= 0 && shape[axis] <= std::numeric_limits<int>::max() / stride;
    Contract("view").holds(fits, "a tensor has from 0 to 2^31 - 1 elements", {shape});
    layout.strides[axis] = stride;
    stride *= std::max<Index>(shape[axis], 1);
  }
  return layout;
}

bool Layout::is_dense() const {
  if (shape.elements() == 0) return true;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != shape.elements(axis + 1, shape.rank())) return false;
  }
  return true;
}

Layout Layout::sliced(int axis, Index first, Index count) const {
  if (axis < 0 || axis >= shape.rank() || first < 0 || count < 0 || count > shape[axis] - first) {
    throw ShapeError(fmt::format("slice: {} has no {} positions from {} on axis {}", to_string(shape), count,
                                 first, axis));
  }
  Layout part = *this;
  part.shape[axis] = count;
  return part;
}

Layout Layout::transposed(std::initializer_list<int> order) const {
  bool complete = std::ssize(order) == shape.rank();
  for (int axis = 0; axis < shape.rank(); ++axis)
    complete = complete && std::count(order.begin(), order.end(), axis) == 1;
  Contract("transpose").holds(complete, "the order must name each axis once", {shape});
  Layout turned;
  for (const int axis : order) {
    turned.shape.push_back(shape[axis]);
    turned.strides.push_back(strides[axis]);
  }
  return turned;
}

Layout Layout::reshaped(const Shape& sides) const {
  const Contract contract("reshape");
  contract.dense("the view", *this);
  contract.holds(sides.elements() == shape.elements(), "the number of elements must stay", {shape, sides});
  return dense(sides);
}

Layout Layout::broadcast(const Shape& sides) const {
  Contract("broadcast").fits("the view", *this, sides);
  Layout wide{sides, sides};
  for (int axis = 0; axis < sides.rank(); ++axis) {
    const int own = axis - (sides.rank() - shape.rank());
    wide.strides[axis] = own < 0 || shape[own] == 1 ? 0 : strides[own];
  }
  return wide;
}

Array allocate(Backend& backend, const Shape& shape) {
  const Layout layout = Layout::dense(shape);
  // Even an empty array has an address, which tells it from an argument that was left out.
  Buffer owner = backend.allocate(std::max<Index>(shape.elements(), 1) * sizeof(float));
  return {{static_cast<float*>(owner.get()), layout}, owner};
}

Array zeros(Backend& backend, const Shape& shape) {
  Array array = allocate(backend, shape);
  backend.zero(Span(array.data, array.elements()));
  return array;
}

Array upload(Backend& backend, const Tensor& values) {
  Contract("upload").holds(std::ssize(values.values) == values.shape.elements(),
                           "the values must fill the shape", {values.shape});
  Array array = allocate(backend, values.shape);
  if (!values.values.empty()) backend.upload(Span(array.data, array.elements()), values.values);
  return array;
}

Tensor download(Backend& backend, const ConstView& view) {
  Contract("download").dense("the view", view);
  if (view.elements() == 0) return {view.shape, {}};
  return {view.shape, backend.download(view.data, view.elements())};
}

}  // namespace facemill::tensor
