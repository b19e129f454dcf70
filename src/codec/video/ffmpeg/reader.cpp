#include "codec/video/ffmpeg/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#include "codec/video/ffmpeg/card.h"
#include "codec/video/ffmpeg/decoder.h"
#include "codec/video/ffmpeg/frame.h"
#include "core/error.h"
#include "core/system/messages.h"

namespace facemill::video {
namespace {

int orientation_of(const AVStream& stream) {
  std::array<std::int32_t, 9> matrix{};
  const ByteView data = side_data(stream, AV_PKT_DATA_DISPLAYMATRIX);
  if (data.size() < sizeof matrix) return 1;
  std::memcpy(matrix.data(), data.data(), sizeof matrix);
  // A stored (x, y) is shown at (a x + c y, b x + d y).
  const std::int64_t a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];
  if (std::abs(a) >= std::abs(b)) return a >= 0 ? (d >= 0 ? 1 : 4) : (d >= 0 ? 2 : 3);
  return b >= 0 ? (c >= 0 ? 5 : 6) : (c >= 0 ? 8 : 7);
}

class ClipReader final : public Reader {
 public:
  explicit ClipReader(const ReaderSettings& settings)
      : reading_(settings.reading), input_(settings.source), decoder_(input_, settings) {
    if (!decode()) throw damage_.value_or(InputError("empty", "it has no frame that can be shown"));
    describe();
  }

  const Info& info() const override { return info_; }
  const std::optional<InputError>& damage() const override { return damage_; }

  std::shared_ptr<const Frame> next() override {
    if (!std::exchange(is_fresh_, false) && !decode()) return nullptr;
    if (number_ == max_frames)
      throw InputError("too_large", fmt::format("it has more than {} frames", max_frames));
    if (has_alpha(format_of(*frame_))) frame_ = flattened(*frame_);
    FramePtr frame = is_on_card() ? take_surface() : converted(*frame_, info_.stored_size, format_);
    frame->pts = clock_.next(frame->best_effort_timestamp, duration_of(*frame));
    const double time = time_of(frame->pts);
    return std::make_shared<DecodedFrame>(std::move(frame), format_, number_++, std::max(time, 0.));
  }

  std::shared_ptr<const Frame> seek(int number, double time) override try {
    constexpr double slack = 1e-4;
    const std::int64_t stamp = std::llround((time - time_of(0)) / av_q2d(input_.video().time_base));
    if (!input_.seek(stamp)) return nullptr;
    decoder_.restart();
    clock_ = {};

    while (decode() && time_of(frame_->best_effort_timestamp) < time + slack) {
      number_ = number;
      is_fresh_ = time_of(frame_->best_effort_timestamp) > time - slack;
      if (is_fresh_) return next();
    }
    return nullptr;
  } catch (const InputError&) {
    return nullptr;
  }

 private:
  double time_of(std::int64_t stamp) const {
    const std::int64_t start = input_.format().start_time;
    return static_cast<double>(stamp) * av_q2d(input_.video().time_base) -
           (start == AV_NOPTS_VALUE ? 0 : static_cast<double>(start) / AV_TIME_BASE);
  }

  bool is_on_card() const { return decoder_.context().hw_device_ctx != nullptr; }
  AVPixelFormat own_format() const {
    return is_on_card() ? format_on_card(*frame_, decoder_.context()) : format_of(*frame_);
  }

  FramePtr take_surface() {
    if (own_format() != format_ || Size{frame_->width, frame_->height} != info_.stored_size)
      throw InputError("unsupported", "only the host can bring its frames to one size and format");
    return std::exchange(frame_, new_frame());
  }

  void describe() {
    const AVPixelFormat own = own_format();
    const bool deep = depth_of(own) > 8;
    format_ = plain_yuv_for(own);
    if (has_alpha(own)) notice("whatever is transparent in a clip becomes black");
    const AVRational rate = av_guess_frame_rate(&input_.format(), &input_.video(), nullptr);
    info_ = {.stored_size = {frame_->width, frame_->height},
             .orientation = orientation_of(input_.video()),
             .pixel_format = {3, deep ? DataType::u16 : DataType::u8},
             .transfer = frame_->color_trc,
             .primaries = frame_->color_primaries,
             .interlaced = is_interlaced(*frame_),
             .rate = rate.num > 0 ? av_q2d(rate) : 25};
    if (const AVRational shape =
            av_guess_sample_aspect_ratio(&input_.format(), &input_.video(), frame_.get());
        shape.num > 0)
      info_.pixel_aspect = static_cast<float>(av_q2d(info_.orientation > 4 ? av_inv_q(shape) : shape));
    if (input_.has_other_pictures()) info_.stream = input_.video().index;
    for (const AVStream* stream : input_.streams()) {
      if (stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO && !std::exchange(info_.has_sound, true))
        info_.sound_codec = avcodec_get_name(stream->codecpar->codec_id);
    }
    info_.start_time = -time_of(0);
    info_.container = input_.container();
    info_.codec = avcodec_get_name(input_.video().codecpar->codec_id);
    const auto listed = static_cast<double>(input_.video().nb_frames);
    const double by_length = static_cast<double>(input_.format().duration) / AV_TIME_BASE * info_.rate;
    info_.frames_announced =
        static_cast<int>(std::clamp<double>(listed > 0 ? listed : by_length, 1, max_frames));
  }

  /// Into `frame_`. False at the end.
  bool decode() {
    while (true) {
      const Decoder::Outcome outcome = decoder_.next(*frame_);
      // The whole frames that the decoder still held at a cut have been counted by now.
      if (outcome == Decoder::Outcome::end && damage_ && damage_->code() == "truncated")
        damage_ = damage_here();
      if (outcome != Decoder::Outcome::damage) return outcome == Decoder::Outcome::frame;
      if (reading_ != Reading::salvage) throw damage_here();
      if (!damage_) damage_ = damage_here();
    }
  }

  InputError damage_here() const {
    if (input_.is_exhausted() && input_.ended_early())
      return {"truncated", fmt::format("it is cut short at frame {}", number_)};
    return {"damaged", fmt::format("it is damaged at frame {}, or soon after", number_)};
  }

  Reading reading_;
  Demuxer input_;
  Decoder decoder_;
  FramePtr frame_ = new_frame();
  Info info_;
  AVPixelFormat format_ = AV_PIX_FMT_NONE;
  SteadyClock clock_;
  int number_ = 0;
  bool is_fresh_ = true;  ///< `frame_` has not been handed out.
  std::optional<InputError> damage_;
};

}  // namespace

std::unique_ptr<Reader> make_reader(const ReaderSettings& settings) {
  return std::make_unique<ClipReader>(settings);
}

}  // namespace facemill::video
