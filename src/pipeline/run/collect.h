#pragma once

#include "engine/runtime/backend.h"
#include "pipeline/sinks/sink.h"

namespace facemill::pipeline {

/// Adds the tasks' views to their products, each in the smallest form from which its file can be made. With
/// `codes_jpegs`, the back end patches and encodes the JPEGs that it can.
void collect_products(Backend& backend, const Sink& sink, Tasks tasks, bool codes_jpegs);

}  // namespace facemill::pipeline
