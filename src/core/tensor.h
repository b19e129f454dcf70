#pragma once

#include <vector>

#include "core/shape.h"

namespace facemill {

/// Floats in host memory, dense and row-major.
struct Tensor {
  Shape shape;
  std::vector<float> values;

  static Tensor zeros(const Shape& shape) { return {shape, std::vector<float>(shape.elements())}; }
};

/// Elements in a back end's memory, read and written as float whatever their type. Owns nothing.
/// One operand can cover many samples of one shape, `sample_stride` elements apart.
struct Operand {
  void* data = nullptr;
  DataType type = DataType::f32;
  Index sample_stride = 0;  ///< 0 where all samples share the data, as with weights.

  FM_HOST_DEVICE explicit operator bool() const { return data != nullptr; }
  FM_HOST_DEVICE float load(Index sample, Index i) const {
    return load_element(data, type, sample * sample_stride + i);
  }
  FM_HOST_DEVICE void store(Index sample, Index i, float value) const {
    store_element(data, type, sample * sample_stride + i, value);
  }
};

}  // namespace facemill
