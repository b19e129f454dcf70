// What facemill-ffmpeg.so offers. It is a module since FFmpeg's libraries take 60 ms to load.
#pragma once

#include <memory>
#include <string>

#include "codec/video/clip.h"

namespace facemill::video {

struct FfmpegModule {
  std::unique_ptr<Reader> (*open_reader)(const std::string& path, Index max_pixels, int threads,
                                         DriverHandles card);
  std::unique_ptr<Writer> (*open_writer)(const WriterSettings& settings);
};

}  // namespace facemill::video
