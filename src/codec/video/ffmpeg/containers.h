// What goes into each container. FFmpeg says yes to much that no player expects, and knows nothing of some.
#pragma once

#include <string_view>
#include <vector>

#include "codec/video/ffmpeg/libav.h"

namespace facemill::video {

struct Container {
  const char* muxer;
  /// The video codecs that are written into it. The first that works stands in for one that is not here.
  std::vector<std::string_view> codecs;
  /// What sound is converted to, and the sample format that this encoder takes.
  const char* sound_encoder = "aac";
  AVSampleFormat sample_format = AV_SAMPLE_FMT_FLTP;
  /// Whether it counts time in frames, so that each lasts for one tick.
  bool ticks_by_frame = false;

  bool is(std::string_view name) const { return name == muxer; }
};

/// `muxer` is from `container_of`.
const Container& container_named(std::string_view muxer);

}  // namespace facemill::video
