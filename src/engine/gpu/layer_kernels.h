// The executor's kernels for the layers of kernels/layers.h, which point a launch at each group's tensors.
#pragma once

#include <functional>

#include "engine/gpu/weights.h"
#include "engine/runtime/backend.h"
#include "kernels/stem.h"

namespace facemill::gpu {

/// Where a stage's tensors are, and what is left to do after its kernel.
struct Wiring {
  net::ValueId in = net::no_value;
  net::ValueId out = net::no_value;
  net::ValueId residual = net::no_value;
  net::WindowRule window;      ///< Of the first layer that looks beyond its own pixel.
  ops::Activation activation;  ///< An activation that slopes cannot express.
};

using LaunchLayer = std::function<void(cuda::Staging&, std::span<const kernels::ImageRun>)>;

std::unique_ptr<Kernel> layer_kernel(Backend& backend, cuda::Context& context, const Wiring& wiring,
                                     PackedWeights weights, LaunchLayer launch);

/// If it `alone_reads_input`, it takes pictures as they lie wherever it can, and their inputs are never
/// written.
std::unique_ptr<Kernel> stem_kernel(Backend& backend, cuda::Context& context, const Wiring& wiring,
                                    PackedWeights weights, const kernels::Stem& layers,
                                    bool alone_reads_input);

}  // namespace facemill::gpu
