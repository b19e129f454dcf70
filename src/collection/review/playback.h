// A clip for a browser's player: its own bytes where browsers decode them, and else a proxy.
#pragma once

#include <functional>

#include "codec/video/clip.h"
#include "pipeline/step/step.h"

namespace facemill::review {

/// The type to serve a clip as, or nothing if browsers would not play all of it.
std::optional<std::string_view> playable_type(const video::Info& clip);

struct ProxySettings {
  video::Source source;
  Record start;  ///< That of the first frame.
  /// To show the clip as this step leaves it, given each frame's faces by `record_of`.
  const pipeline::StepPlan* step = nullptr;
  std::function<Record(int frame)> record_of;
  /// It is asked before each frame, with the seconds since the first, and may wait. False ends the proxy.
  std::function<bool(double seconds)> goes_on;
  std::function<void(ByteView)> write;
};

/// Writes fragmented MP4 with H.264 and the sound, upright and from time 0. A proxy is never stored, so none
/// can be left behind, and it starts anywhere without what comes before. Throws InputError.
void stream_proxy(const ProxySettings& settings);

}  // namespace facemill::review
