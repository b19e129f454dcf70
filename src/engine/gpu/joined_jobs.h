#pragma once

#include "cuda/context.h"
#include "engine/runtime/backend.h"

namespace facemill::gpu {

/// The stage, if any, that gives one launch to short nodes from `first` on: to a resize and the sum that it
/// goes into, or to the slices and activations that end in the graph's outputs.
std::optional<Stage> join_jobs(Backend& backend, cuda::Context& context, const net::Graph& graph,
                               std::size_t first);

}  // namespace facemill::gpu
