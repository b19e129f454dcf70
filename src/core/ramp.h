#pragma once

#include <algorithm>

namespace facemill {

/// Is 0 at `none`, and 1 at `full` and beyond. Either may be the larger.
inline float ramp(float value, float none, float full) {
  return std::clamp((value - none) / (full - none), 0.F, 1.F);
}

}  // namespace facemill
