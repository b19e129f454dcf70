// What cannot be written is refused before the long work.
#pragma once

#include "pipeline/sinks/output_files.h"

namespace facemill::pipeline {

/// Whether some step writes the whole clip as a video.
bool is_rewritten(const Settings& settings, const Record& clip);

/// Tries each of its videos with the first frame. Throws InputError.
void check_outputs(const Settings& settings, const OutputFiles& files, const Record& clip,
                   const video::Info& info);

/// Throws InputError unless the outputs can be made of so many of the clip's frames.
void check_frame_count(const Settings& settings, const Record& clip, std::size_t looked_at, int frames);

}  // namespace facemill::pipeline
