#pragma once

#include "engine/runtime/backend.h"
#include "pipeline/sinks/sink.h"

namespace facemill::pipeline {

/// Adds the tasks' views to their products, each in the smallest form from which its file can be made.
void collect_products(Backend& backend, const Sink& sink, Tasks tasks);

}  // namespace facemill::pipeline
