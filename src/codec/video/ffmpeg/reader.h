#pragma once

#include <memory>

#include "codec/video/ffmpeg/module.h"

namespace facemill::video {

std::unique_ptr<Reader> make_reader(const ReaderSettings& settings);

}  // namespace facemill::video
