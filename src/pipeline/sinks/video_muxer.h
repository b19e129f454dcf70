#pragma once

#include "pipeline/plan/memory_budget.h"
#include "pipeline/sinks/picture_sink.h"

namespace facemill::pipeline {

/// Encodes a clip's frames as they come, `rate` in a second, into one video or into videos of each track. The
/// record of a video's last frame lists it. `settings` lack a `path`.
///
/// A track's video ends where its face is missing from a frame, and the next piece has "-2", "-3" and so on
/// after its stem. A crowd can have more tracks than `encoders` has room for; their frames then wait in a
/// file.
std::unique_ptr<Muxer> mux_videos(const PictureSink& sink, video::WriterSettings settings, double rate,
                                  MemoryBudget& encoders, std::vector<SideFile> side_files);

/// Writes a whole clip to stdout, each frame as it comes.
std::unique_ptr<Muxer> stream_video(const Sink& sink, video::WriterSettings settings);

}  // namespace facemill::pipeline
