#pragma once

#include <optional>
#include <string>

#include "codec/video/ffmpeg/libav.h"

namespace facemill::video {

/// HDR10's mastering display and light levels, which screens tone-map by. A file has them in its container,
/// among its frames, or in both, and players differ in where they look.
struct LightLevels {
  std::optional<AVMasteringDisplayMetadata> display;
  std::optional<AVContentLightMetadata> content;

  static LightLevels of(const AVStream& stream, const AVFrame& first);

  bool empty() const { return !display && !content; }
  void add_to(AVStream& stream) const;
  /// As more of x264's or x265's parameters, under the names that it has for the two. Each begins with a
  /// colon.
  std::string as_parameters(const char* display_name, const char* content_name) const;
};

}  // namespace facemill::video
