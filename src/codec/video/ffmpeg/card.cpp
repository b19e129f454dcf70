#include "codec/video/ffmpeg/card.h"

#include <algorithm>
#include <array>

#include "core/error.h"

// With these, FFmpeg's header does without the CUDA Toolkit's.
#define CUDA_VERSION 0
using CUcontext = void*;
using CUstream = void*;
extern "C" {
#include <libavutil/hwcontext_cuda.h>
}

namespace facemill::video {
namespace {

/// Their standards fix every sample, so the card and the host agree.
constexpr std::array exact_codecs{AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_VP9};
constexpr std::array usual_formats{AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUVJ420P, AV_PIX_FMT_YUV420P10};

[[noreturn]] void refuse_card() { throw InputError("unsupported", "the card cannot decode it"); }

AVPixelFormat card_or_nothing(AVCodecContext* /*decoder*/, const AVPixelFormat* offered) {
  while (*offered != AV_PIX_FMT_CUDA && *offered != AV_PIX_FMT_NONE) ++offered;
  return *offered;
}

}  // namespace

bool attach_card(AVCodecContext& codec, DriverHandles card) {
  codec.hw_device_ctx = av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA);
  if (codec.hw_device_ctx == nullptr) return false;
  // A context of FFmpeg's own would take 400 MB, on the first card, and our kernels could not read its
  // frames.
  auto& device = *reinterpret_cast<AVHWDeviceContext*>(codec.hw_device_ctx->data);
  auto& cuda = *static_cast<AVCUDADeviceContext*>(device.hwctx);
  cuda.cuda_ctx = card.context;
  cuda.stream = card.stream;
  return av_hwdevice_ctx_init(codec.hw_device_ctx) >= 0;
}

void decode_on_card(AVCodecContext& decoder, DriverHandles card) {
  if (std::ranges::count(exact_codecs, decoder.codec_id) == 0 || !attach_card(decoder, card)) refuse_card();
  decoder.get_format = card_or_nothing;
}

AVPixelFormat format_on_card(const AVFrame& frame, const AVCodecContext& decoder) {
  // FFmpeg crops such a frame only at the right and the bottom.
  if (frame.format != AV_PIX_FMT_CUDA || frame.crop_left != 0 || frame.crop_top != 0 ||
      frame.width % 2 != 0 || frame.height % 2 != 0 ||
      std::ranges::count(usual_formats, decoder.sw_pix_fmt) == 0)
    refuse_card();
  return decoder.sw_pix_fmt;
}

}  // namespace facemill::video
