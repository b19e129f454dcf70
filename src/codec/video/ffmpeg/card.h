// Lets NVDEC and NVENC work in our own CUDA context.
#pragma once

#include "codec/video/ffmpeg/libav.h"
#include "core/system/driver.h"

namespace facemill::video {

/// Has a decoder or an encoder that is not yet open work on this card. Returns false if FFmpeg cannot use it.
bool attach_card(AVCodecContext& codec, DriverHandles card);

/// Has a decoder that is not yet open work on this card, and nowhere else. Throws InputError.
void decode_on_card(AVCodecContext& decoder, DriverHandles card);

/// The planar format of a frame that is on a card. Throws InputError if facemill cannot read it there.
AVPixelFormat format_on_card(const AVFrame& frame, const AVCodecContext& decoder);

}  // namespace facemill::video
