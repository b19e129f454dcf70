// The CUDA back end. Needs no CUDA header.
#pragma once

#include "cuda/options.h"
#include "engine/runtime/backend.h"

namespace facemill::gpu {

cuda::Inventory inventory();

/// Opens the card and runs a kernel on it.
cuda::Trial try_out(int device);

std::unique_ptr<Backend> open_backend(const cuda::Options& options);

}  // namespace facemill::gpu
