#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "codec/image/hdr.h"
#include "codec/video/clip.h"
#include "pipeline/records/record.h"
#include "vision/picture/frames.h"
#include "vision/tracking/tracker.h"

namespace facemill::pipeline {

/// What a task has if it is a frame of a clip.
struct ClipFrame {
  /// What passes between the workers and the ordered nodes while the frame's faces are tracked.
  struct Tracking {
    Image grey;  ///< Upright, and small enough for following faces.
    tracking::Frame motion;
    bool is_key = false;  ///< It gets all of a thorough search.
    tracking::Findings findings;
    tracking::TrackedFrame fitted;  ///< The faces whose landmarks are new, and so are to be smoothed.
    /// A copy of the record, in which a worker names the faces as if the frame were a photo.
    std::optional<Record> sample;
  };

  std::shared_ptr<const video::Frame> decoded;  ///< Null while nothing needs its pixels.
  video::Info info;
  bool is_rewritten = false;  ///< Some step writes the whole clip, and so needs a picture of every frame.
  Tracking tracking;
};

/// What to do with the light of an HDR clip.
enum class Hdr : bool { keep, tone_map };

inline picture::StoredFrame stored(const video::Frame& frame, const video::Info& info, Hdr hdr) {
  return {frame.samples(), info.orientation,
          hdr == Hdr::tone_map ? image::transfer_of(info.transfer) : Transfer::ordinary};
}

/// The colour profile of the clip's tone-mapped pictures; empty for sRGB.
inline Bytes profile_of(const video::Info& info) { return image::profile_of_primaries(info.primaries); }

}  // namespace facemill::pipeline
