#pragma once

#include "pipeline/plan/memory_budget.h"
#include "pipeline/sinks/sink.h"

namespace facemill::pipeline {

/// How the sink's video at `place` is written. The result lacks a `path`.
video::WriterSettings writer_settings(const Sink& sink, const Record& clip, const std::string& place);

/// Encodes a clip's frames as they come, into one video or one for each track. The record of a video's last
/// frame lists it. A crowd can have more tracks than `encoders` has room for; their frames then wait in a
/// file.
std::unique_ptr<Muxer> mux_videos(const Sink& sink, MemoryBudget& encoders);

}  // namespace facemill::pipeline
