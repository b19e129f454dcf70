#pragma once

#include "pipeline/sinks/picture_sink.h"

namespace facemill::pipeline {

/// A sink that writes a clip as a video, or as a video of each face, where its destination asks for that. It
/// leaves all else to `stills`, a sink of single files.
std::unique_ptr<Sink> with_videos(std::unique_ptr<PictureSink> stills);

}  // namespace facemill::pipeline
