#pragma once

#include "pipeline/run/scheduler.h"
#include "pipeline/sources/reader.h"

namespace facemill::pipeline {

/// Whether a job repays the opening of a GPU. It goes by the files' headers and never by a clock, so that a
/// job gets the same device each time. Call it while the source feeds the scheduler, and before any worker
/// runs.
bool is_worth_a_gpu(const Plan& plan, Scheduler& scheduler, Reader& reader);

}  // namespace facemill::pipeline
