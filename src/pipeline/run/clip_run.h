// A clip's way from its source to the sinks. It is the way of a photo, with ordered nodes between the
// workers' turns:
//
//   decode -> search -> track -> examine -> smooth -> steps -> sinks
//
// The plan leaves out what no step needs. Frames keep their pixels all the way, so a clip is decoded once,
// and its first frames are encoded while its later ones are searched. It is decoded again only where whole
// tracks must be known before the steps, or where the frames that tracking holds back would not fit in
// memory.
#pragma once

#include "pipeline/plan/memory_budget.h"
#include "pipeline/run/scheduler.h"
#include "pipeline/run/unique_faces.h"
#include "pipeline/sinks/sequence.h"
#include "pipeline/sources/clip_decoder.h"

namespace facemill::pipeline {

/// What a run's device means for its clips.
struct ClipDevices {
  std::size_t frames_at_once = 1;  ///< So many of one clip's frames keep the workers busy.
  OpenCard card;
};

/// What all of a run's clips share.
struct ClipServices {
  const Plan& plan;
  Scheduler& scheduler;
  const Sinks& sinks;
  OutputFiles& files;
  UniqueFaces& unique;
  MemoryBudget& memory;  ///< For decoded frames.
  Stats& stats;
  std::stop_token stop;
  ClipDevices devices;
};

/// How many clips may be under way at once.
std::size_t clips_at_once(const ClipServices& services);

/// Returns the clip's frames, which have passed all sinks and wait to be published. Those of a pipe go to the
/// scheduler as they come, but for the last. Throws InputError if the clip is damaged or cannot be written,
/// and Stopped.
std::shared_ptr<Sequence> run_clip(const Task& input, const ClipServices& services);

}  // namespace facemill::pipeline
