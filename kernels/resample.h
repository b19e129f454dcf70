// Faster kernels for the warps that read many pixels. The first two take opaque 8-bit ones.
#pragma once

#include <span>
#include <vector>

#include "cuda/staging.h"
#include "ops/picture/warp.h"

namespace facemill::kernels {

/// Whether the warp takes opaque 8-bit pixels as they are: it moves by whole ones, and may turn by quarters.
bool is_shift(const ops::Warp& warp);

/// Each runs those of `warps` that it can, and returns the others.

/// For warps that move by whole pixels: cropping, padding and normalising.
std::vector<ops::Warp> launch_shifts(cuda::Staging& staging, std::span<const ops::Warp> warps);
/// For warps that scale along the axes. Weights have 14 bits, which is within 0.05 levels of the reference.
std::vector<ops::Warp> launch_resizes(cuda::Staging& staging, std::span<const ops::Warp> warps);
/// For any warp whose filter is wide.
std::vector<ops::Warp> launch_averages(cuda::Staging& staging, std::span<const ops::Warp> warps);
/// For the commonest of the rest: RGB at any angle.
std::vector<ops::Warp> launch_turned(cuda::Staging& staging, std::span<const ops::Warp> warps);

}  // namespace facemill::kernels
