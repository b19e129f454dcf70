#pragma once

#include <vector>

#include "core/pixels/pixels.h"

namespace facemill {

/// A ColourTable in host memory.
struct SrgbTable {
  std::vector<float> entries;
  int side = 0;

  ColourTable view() const { return {entries.data(), side}; }
};

}  // namespace facemill
