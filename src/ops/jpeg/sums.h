#pragma once

#include "ops/job.h"

namespace facemill::ops {

/// Replaces each value by the sum of those before it. A GPU gives the one call a whole block of threads.
struct RunningSums {
  Index* values = nullptr;
  Index count = 0;
  Index* total = nullptr;  ///< May be null.

  FM_HOST_DEVICE Extent extent() const { return {1}; }
  FM_HOST_DEVICE void operator()(Index /*x*/, Index /*y*/) const {
    Index sum = 0;
    for (Index i = 0; i < count; ++i) {
      const Index value = values[i];
      values[i] = sum;
      sum += value;
    }
    if (total != nullptr) *total = sum;
  }
};

}  // namespace facemill::ops
