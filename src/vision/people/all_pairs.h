#pragma once

#include <span>
#include <vector>

#include "engine/runtime/backend.h"

namespace facemill::people {

/// Of unit length.
struct Vectors {
  std::span<const float* const> starts;
  std::size_t length = 0;
};

/// For each query in turn, the numbers of its `count` nearest among `candidates`, the nearest first, or -1
/// where there are too few. It compares every pair in fp16, which suits a GPU up to some millions of vectors.
std::vector<int> nearest_of_all(Backend& backend, Vectors candidates, Vectors queries, std::size_t count);

}  // namespace facemill::people
