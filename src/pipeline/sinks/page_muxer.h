#pragma once

#include "pipeline/sinks/picture_sink.h"

namespace facemill::pipeline {

/// Makes one TIFF of a file's pages, which goes to `sink` with the first of them. Each page's record lists
/// it.
std::unique_ptr<Muxer> join_pages(const PictureSink& sink);

}  // namespace facemill::pipeline
