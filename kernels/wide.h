// Jobs done eight neighbouring channels at a time, which shares their index arithmetic.
#pragma once

#include <span>
#include <vector>

#include "cuda/staging.h"
#include "ops/job.h"

namespace facemill::kernels {

/// Runs those of `jobs` that it can, and returns the others. For Convert, Unary, Binary, StridedCopy,
/// Interpolate, FinishConv and ConvTranspose.
template <ops::Job Job>
std::vector<Job> launch_wide(cuda::Staging& staging, std::span<const Job> jobs);

}  // namespace facemill::kernels
