// A clip as a sequence of tasks, one for each frame that is looked at.
#pragma once

#include <atomic>
#include <stop_token>

#include "pipeline/sources/clip_decoder.h"
#include "pipeline/step/frame_stream.h"

namespace facemill::pipeline {

/// One clip, for as long as its frames are under way. It outlives their streams.
struct Clip {
  const Plan& plan;
  const Task& input;
  Stats& stats;
  std::stop_token stop;
  video::Info info;
  std::atomic<int> frames = 0;       ///< How many have been read.
  std::optional<InputError> damage;  ///< What salvaging has passed over. It is set once all have been read.

  /// How many frames are looked at in a second.
  double rate() const;
};

/// Gives each frame that is due its record: the one that came with it, or else a new one. It reads the clip
/// once, from its start to its end.
Frames read_frames(Clip& clip, std::unique_ptr<ClipDecoder> decoder);

/// The frames of these records, without their pixels.
Frames frames_of(const Clip& clip, FrameRecords records);
/// Gives frames their pixels from a decoder of its own.
Frames with_pixels(const Clip& clip, Frames frames, const OpenCard& card);
/// The same frames, but the clip is decoded on the host beside them, and ends in that decoder's error if it
/// has one.
Frames checked_on_host(const Clip& clip, Frames frames);

/// How many of a clip's frames will be looked at, roughly.
std::size_t guess_frames(const Task& clip, const Plan& plan);

}  // namespace facemill::pipeline
