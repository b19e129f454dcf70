// Which encoder writes a clip, and with what settings.
#pragma once

#include "codec/video/clip.h"
#include "codec/video/ffmpeg/demuxer.h"

namespace facemill::video {

/// An open encoder for frames like `first`, from `source`. NVENC is taken only once it has encoded and muxed
/// a few frames. Throws InputError.
CodecPtr open_encoder(const AVFrame& first, const Demuxer& source, const WriterSettings& settings);

/// `frame` in the size, format and colours that `encoder` takes, with nothing beside its picture.
FramePtr prepared_for(const AVCodecContext& encoder, const AVFrame& frame);

}  // namespace facemill::video
