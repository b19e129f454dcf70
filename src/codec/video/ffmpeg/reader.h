#pragma once

#include <memory>
#include <string>

#include "codec/video/clip.h"

namespace facemill::video {

std::unique_ptr<Reader> make_reader(const std::string& path, Index max_pixels, int threads,
                                    DriverHandles card);

}  // namespace facemill::video
