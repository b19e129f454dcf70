#pragma once

#include "pipeline/run/scheduler.h"
#include "pipeline/step/frame_stream.h"

namespace facemill::pipeline {

/// The same frames, once the workers have done `work` on those that need it. Up to `limit` are with them at a
/// time. A thread of its own draws on `frames`, and so runs the ordered nodes before it.
Frames on_workers(Frames frames, Scheduler& scheduler, Work work, std::size_t limit,
                  std::function<bool(const Task&)> needs_work);

}  // namespace facemill::pipeline
