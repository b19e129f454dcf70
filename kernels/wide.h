// Jobs done eight neighbouring channels at a time, which shares their index arithmetic.
#pragma once

#include <span>
#include <vector>

#include "cuda/staging.h"
#include "ops/graph/graph_jobs.h"

namespace facemill::kernels {

// These two stand for a pair of jobs each, and only `launch_wide` runs them as such.

struct ActivatedCopy : ops::StridedCopy {
  ops::Activation activation;
};

/// activation(interpolated + addend), where the addend has the output's shape.
struct InterpolatedSum : ops::Interpolate {
  Operand addend;
  ops::Activation activation;
};

/// Runs those of `jobs` that it can, and returns the others. For Convert, Unary, Binary, StridedCopy,
/// Interpolate, FinishConv, ConvTranspose, and the two above.
template <ops::Job Job>
std::vector<Job> launch_wide(cuda::Staging& staging, std::span<const Job> jobs);

}  // namespace facemill::kernels
