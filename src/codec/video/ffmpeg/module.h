// What facemill-ffmpeg.so offers. It is a module since FFmpeg's libraries take 60 ms to load.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "codec/video/clip.h"
#include "core/cure.h"

namespace facemill::video {

/// The arguments of `open_reader`.
struct ReaderSettings {
  Source source;
  Index max_pixels = 0;
  int threads = 1;
  DriverHandles card;
  Reading reading = Reading::strict;
};

/// The program's own functions of these names, which the module is not linked with.
struct Messages {
  void (*notice)(std::string_view text);
  std::string (*with_cure)(std::string_view cause, Cure cure);
};

struct FfmpegModule {
  /// Must be called first.
  void (*connect)(Messages messages);
  std::unique_ptr<Reader> (*open_reader)(const ReaderSettings& settings);
  std::unique_ptr<Writer> (*open_writer)(const WriterSettings& settings);
};

}  // namespace facemill::video
