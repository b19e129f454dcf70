// Finds devices and opens back ends on them. The only place that knows whether CUDA was built.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cuda/options.h"
#include "engine/runtime/backend.h"

namespace facemill::devices {

/// Asks the driver for a hardware queue for each stream that a batch run has. With its default of eight,
/// streams share queues, and one's kernels wait behind another's. It sets an environment variable, so call it
/// before any thread starts.
void ask_for_many_queues();

/// The GPUs that can be used, and why there are none if so.
cuda::Inventory list_gpus();
/// Opens the card, which takes a moment and some of its memory.
cuda::Trial try_gpu(int index);

/// Throws DeviceError, with the cause, if the GPU cannot be opened.
std::unique_ptr<Backend> open_gpu(const cuda::Options& options);

}  // namespace facemill::devices
