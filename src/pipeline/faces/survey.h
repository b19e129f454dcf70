// A clip is read through before any of its frames enters the chain. So a damaged one gives an error and
// nothing else, and what is decided for a whole track is known at its first frame.
#pragma once

#include <map>
#include <memory>
#include <stop_token>

#include "pipeline/faces/analysts.h"
#include "pipeline/faces/track_decisions.h"
#include "pipeline/sinks/output_files.h"

namespace facemill::pipeline {

struct Survey {
  video::Info info;
  int frames = 0;
  FrameRecords records;  ///< Of those that are looked at, with their faces if the chain uses any.
  Verdicts verdicts;
  std::map<int, int> last_frames;  ///< Of each track.
};

struct Surveying {
  const Settings& settings;
  Analysts& analysts;
  const OutputFiles& files;
  Stats& stats;
  std::stop_token stop;

  /// For the first reading. A card covers up damage within a frame's data, so nothing is written from a clip
  /// that the host has not read.
  OpenCard first_card() const { return settings.writes() ? nullptr : analysts.card(); }
};

/// Throws InputError if the clip is damaged, or cannot be written as the chain asks; and Stopped.
Survey survey_clip(const Task& clip, const Surveying& with);

/// How many of a clip's frames will be looked at, roughly.
std::size_t guess_frames(const Task& clip, const Settings& settings);

}  // namespace facemill::pipeline
