#pragma once

#include "engine/runtime/backend.h"
#include "pipeline/sinks/encoder.h"

namespace facemill::pipeline {

/// Adds the tasks' views to their products, each in the smallest form from which its file can be made.
void collect_products(Backend& backend, const Encoder& encoder, std::size_t link, Tasks tasks);

}  // namespace facemill::pipeline
