#include "codec/video/ffmpeg/frame.h"

#include <deque>
#include <string_view>

#include "core/error.h"

namespace facemill::video {
namespace {

/// What swscale must know of either end of a conversion.
struct Form {
  Size size;
  AVPixelFormat format = AV_PIX_FMT_NONE;
  int matrix = SWS_CS_DEFAULT;
  bool full_range = true;

  bool operator==(const Form&) const = default;
};

bool is_always_full_range(AVPixelFormat format) {
  return std::string_view(av_get_pix_fmt_name(format)).starts_with("yuvj");
}

/// Where a clip does not say, players go by its size.
int matrix_of(const AVFrame& frame) {
  if (frame.colorspace != AVCOL_SPC_UNSPECIFIED && frame.colorspace != AVCOL_SPC_RGB) return frame.colorspace;
  return frame.width >= 1280 || frame.height > 576 ? SWS_CS_ITU709 : SWS_CS_ITU601;
}

Form form_of(const AVFrame& frame) {
  return {
      {frame.width, frame.height}, format_of(frame), matrix_of(frame), frame.color_range == AVCOL_RANGE_JPEG};
}

struct Scaler {
  Form from, to;
  std::shared_ptr<SwsContext> context;
};

/// Making one takes longer than using it, so each thread keeps its last few.
SwsContext* scaler_for(const Form& from, const Form& to) {
  thread_local std::deque<Scaler> scalers;
  for (const Scaler& scaler : scalers) {
    if (scaler.from == from && scaler.to == to) return scaler.context.get();
  }
  // Without the last three, a conversion from RGB darkens the picture.
  constexpr int flags = SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP;
  SwsContext* made = sws_getContext(from.size.width, from.size.height, from.format, to.size.width,
                                    to.size.height, to.format, flags, nullptr, nullptr, nullptr);
  if (made == nullptr) throw InputError("unsupported", "its pixels cannot be converted");
  if (scalers.size() == 4) scalers.pop_front();
  scalers.push_back({from, to, {made, sws_freeContext}});
  sws_setColorspaceDetails(made, sws_getCoefficients(from.matrix), from.full_range ? 1 : 0,
                           sws_getCoefficients(to.matrix), to.full_range ? 1 : 0, 0, 1 << 16, 1 << 16);
  return made;
}

/// With the times and colours of `model`, and no pixels.
FramePtr frame_like(const AVFrame& model, Size size, AVPixelFormat format) {
  FramePtr frame = new_frame();
  frame->width = size.width;
  frame->height = size.height;
  frame->format = format;
  if (av_frame_copy_props(frame.get(), &model) < 0) throw std::bad_alloc();
  // At another size, players would guess another matrix.
  if (size != Size{model.width, model.height})
    frame->colorspace = static_cast<AVColorSpace>(matrix_of(model));
  return frame;
}

/// Its rows are padded, as swscale and encoders need: they reach past their ends.
void give_pixels(AVFrame& frame) {
  if (av_frame_get_buffer(&frame, 0) < 0) throw std::bad_alloc();
}

YuvFormat yuv_format_of(const AVFrame& frame, AVPixelFormat planar) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(planar);
  YuvFormat format{.depth = depth_of(planar),
                   .x_shift = layout.log2_chroma_w,
                   .y_shift = layout.log2_chroma_h,
                   .full_range = frame.color_range == AVCOL_RANGE_JPEG || is_always_full_range(planar)};
  if (const auto* shares = av_csp_luma_coeffs_from_avcsp(static_cast<AVColorSpace>(matrix_of(frame)))) {
    format.red = static_cast<float>(av_q2d(shares->cr));
    format.blue = static_cast<float>(av_q2d(shares->cb));
  }
  return format;
}

}  // namespace

FramePtr converted(const AVFrame& frame, Size size, AVPixelFormat format, AVColorSpace matrix) {
  const bool keeps_matrix = matrix == AVCOL_SPC_UNSPECIFIED || matrix == matrix_of(frame);
  if (size == Size{frame.width, frame.height} && format == format_of(frame) && keeps_matrix &&
      frame.linesize[0] > 0)
    return FramePtr(allocated(av_frame_clone(&frame)));
  FramePtr result = frame_like(frame, size, format);
  give_pixels(*result);
  if (frame.colorspace == AVCOL_SPC_RGB) result->colorspace = static_cast<AVColorSpace>(matrix_of(frame));
  if (!keeps_matrix) result->colorspace = matrix;
  if (is_always_full_range(format)) result->color_range = AVCOL_RANGE_JPEG;
  sws_scale(scaler_for(form_of(frame), form_of(*result)), frame.data, frame.linesize, 0, frame.height,
            result->data, result->linesize);
  return result;
}

// swscale can blend too, but FFmpeg 5.1 ignores that option for ProRes 4444 and for palettes.
FramePtr flattened(const AVFrame& frame) {
  FramePtr flat = converted(frame, {frame.width, frame.height}, AV_PIX_FMT_YUVA444P16);
  if (av_frame_make_writable(flat.get()) < 0) throw std::bad_alloc();
  const YuvFormat format{.depth = 16, .full_range = flat->color_range == AVCOL_RANGE_JPEG};
  const auto row = [&](int plane, int y) {
    return reinterpret_cast<std::uint16_t*>(flat->data[plane] + std::ptrdiff_t{y} * flat->linesize[plane]);
  };
  for (int plane = 0; plane < 3; ++plane) {
    const float black = plane == 0 ? format.black() : format.neutral();
    for (int y = 0; y < frame.height; ++y) {
      std::uint16_t* const samples = row(plane, y);
      const std::uint16_t* const alpha = row(3, y);
      for (int x = 0; x < frame.width; ++x)
        samples[x] = static_cast<std::uint16_t>(black + (static_cast<float>(samples[x]) - black) *
                                                            (static_cast<float>(alpha[x]) / 65'535));
    }
  }
  return flat;
}

AVPixelFormat plain_yuv_for(AVPixelFormat format) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(format);
  const std::string_view name = layout.name;
  if (name.starts_with("yuv") && !name.ends_with("be") && av_pix_fmt_count_planes(format) == 3) return format;
  const bool deep = depth_of(format) > 8;
  if (layout.log2_chroma_h != 0) return deep ? AV_PIX_FMT_YUV420P10 : AV_PIX_FMT_YUV420P;
  if (layout.log2_chroma_w != 0) return deep ? AV_PIX_FMT_YUV422P10 : AV_PIX_FMT_YUV422P;
  return deep ? AV_PIX_FMT_YUV444P10 : AV_PIX_FMT_YUV444P;
}

DecodedFrame::DecodedFrame(FramePtr frame, AVPixelFormat format, int number, double time)
    : frame_(std::move(frame)), format_(format), number_(number), time_(time) {
  const bool on_card = format_of(*frame_) == AV_PIX_FMT_CUDA;
  Yuv yuv{{frame_->width, frame_->height}, yuv_format_of(*frame_, format)};
  for (int plane = 0; plane < 3; ++plane) {
    const PixelFormat sample{on_card && plane == 1 ? 2 : 1, yuv.format.type()};
    yuv.planes[plane] = {
        frame_->data[plane], {frame_->linesize[plane] / sample.bytes(), yuv.size_of(plane).height}, sample};
  }
  samples_ = {yuv, frame_, on_card ? Samples::Place::decoder : Samples::Place::host};
}

std::size_t DecodedFrame::bytes() const {
  if (samples_.place != Samples::Place::host) return 0;
  return av_image_get_buffer_size(format_, frame_->width, frame_->height, 1);
}

std::shared_ptr<const Frame> DecodedFrame::with(const Samples& samples) const {
  const Yuv& yuv = samples.yuv;
  const bool on_host = samples.place == Samples::Place::host;
  FramePtr frame = frame_like(*frame_, yuv.size, format_);
  if (on_host) give_pixels(*frame);
  for (int plane = 0; on_host && plane < 3; ++plane) {
    const Pixels& from = yuv.planes[plane];
    av_image_copy_plane(frame->data[plane], frame->linesize[plane], from.row(0),
                        static_cast<int>(from.row_bytes()), yuv.size_of(plane).width * from.format.bytes(),
                        yuv.size_of(plane).height);
  }
  auto made = std::make_shared<DecodedFrame>(std::move(frame), format_, number_, time_);
  if (!on_host) made->samples_ = samples;
  return made;
}

}  // namespace facemill::video
