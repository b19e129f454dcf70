#pragma once

#include <cstdint>

#include "core/data_type.h"

namespace facemill {

/// Writes `count` rounded means of 2x2 bytes.
inline void halve_rows(const std::uint8_t* upper, const std::uint8_t* lower, std::uint8_t* half,
                       Index count) {
#pragma omp simd
  for (Index x = 0; x < count; ++x)
    half[x] = static_cast<std::uint8_t>(
        (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) / 4);
}

}  // namespace facemill
