// Finds devices and opens back ends on them. The only place that knows whether CUDA was built.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cuda/options.h"
#include "engine/runtime/backend.h"

namespace facemill::devices {

/// The GPUs that can be used, and why there are none if so.
cuda::Inventory list_gpus();
/// Opens the card, which takes a moment and some of its memory.
cuda::Trial try_gpu(int index);

/// Throws DeviceError, with the cause, if the GPU cannot be opened.
std::unique_ptr<Backend> open_gpu(const cuda::Options& options);

}  // namespace facemill::devices
