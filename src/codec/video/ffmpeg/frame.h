#pragma once

#include <memory>

#include "codec/video/clip.h"
#include "codec/video/ffmpeg/libav.h"

namespace facemill::video {

/// `frame` itself if it has this size and format, and else a converted copy. It keeps its matrix
/// unless `matrix` names one.
FramePtr converted(const AVFrame& frame, Size size, AVPixelFormat format,
                   AVColorSpace matrix = AVCOL_SPC_UNSPECIFIED);
/// A frame that has an alpha channel, before a black ground. Merely dropping the channel would show what it
/// hid.
FramePtr flattened(const AVFrame& frame);
/// The nearest format that `Yuv` can describe.
AVPixelFormat plain_yuv_for(AVPixelFormat format);
inline AVPixelFormat format_of(const AVFrame& frame) { return static_cast<AVPixelFormat>(frame.format); }
inline bool has_alpha(AVPixelFormat format) {
  return (av_pix_fmt_desc_get(format)->flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
}
inline int depth_of(AVPixelFormat format) { return av_pix_fmt_desc_get(format)->comp[0].depth; }

class DecodedFrame final : public Frame {
 public:
  /// `frame` is of this plain YUV format, or stands for it on a card. Its `pts` is in the time base of its
  /// stream.
  DecodedFrame(FramePtr frame, AVPixelFormat format, int number, double time);

  /// It has pixels only if the samples are on the host.
  const AVFrame& raw() const { return *frame_; }
  int number() const override { return number_; }
  double time() const override { return time_; }
  std::size_t bytes() const override;
  const Samples& samples() const override { return samples_; }
  std::shared_ptr<const Frame> with(const Samples& samples) const override;

 private:
  std::shared_ptr<AVFrame> frame_;
  AVPixelFormat format_;
  Samples samples_;
  int number_;
  double time_;
};

}  // namespace facemill::video
