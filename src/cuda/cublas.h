#pragma once

#include <memory>

#include "core/data_type.h"
#include "cuda/device_ptr.h"
#include "cuda/stream.h"

namespace facemill::cuda {

/// `count` products of dense row-major matrices, which lie back to back in each tensor.
struct MatrixProducts {
  DevicePtr<void> out;            ///< rows x columns
  DevicePtr<const void> left;     ///< rows x depth
  DevicePtr<const void> right;    ///< depth x columns
  DataType type = DataType::f32;  ///< Of all three; sums are f32.
  int rows = 0;
  int columns = 0;
  int depth = 0;
  int count = 1;
};

class Cublas {
 public:
  virtual ~Cublas() = default;
  virtual void multiply(const MatrixProducts& products) = 0;
};

bool cublas_is_installed();
std::unique_ptr<Cublas> open_cublas(StreamRef stream, bool allow_tf32);

}  // namespace facemill::cuda
