#pragma once

#include "core/tensor.h"
#include "ops/job.h"

namespace facemill::ops {

/// out = in, each in its own type.
struct Convert {
  Operand out;
  Operand in;
  Index elements = 0;
  Index samples = 1;

  FM_HOST_DEVICE Extent extent() const { return {elements, samples}; }
  FM_HOST_DEVICE void operator()(Index i, Index sample) const { out.store(sample, i, in.load(sample, i)); }
};

}  // namespace facemill::ops
