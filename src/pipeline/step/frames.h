// What the stages that know only pictures need of a clip's frames.
#pragma once

#include "codec/image/hdr.h"
#include "codec/video/clip.h"
#include "vision/picture/frames.h"

namespace facemill::pipeline {

/// What to do with the light of an HDR clip.
enum class Hdr : bool { keep, tone_map };

inline picture::StoredFrame stored(const video::Frame& frame, const video::Info& info, Hdr hdr) {
  return {frame.samples(), info.orientation,
          hdr == Hdr::tone_map ? image::transfer_of(info.transfer) : Transfer::ordinary};
}

/// That of its tone-mapped pictures; empty for sRGB.
inline Bytes profile_of(const video::Info& info) { return image::profile_of_primaries(info.primaries); }

}  // namespace facemill::pipeline
