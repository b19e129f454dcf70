#include "codec/video/ffmpeg/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#include "codec/video/ffmpeg/demuxer.h"
#include "codec/video/ffmpeg/frame.h"
#include "codec/video/ffmpeg/nvdec.h"
#include "core/error.h"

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
  ClipReader(const std::string& path, Index max_pixels, int threads, DriverHandles card) : input_(path) {
    open_decoder(max_pixels, threads, card);
    if (!decode()) throw InputError("empty", "it has no frame that can be shown");
    describe();
  }

  const Info& info() const override { return info_; }

  std::shared_ptr<const Frame> next() override {
    if (!std::exchange(is_fresh_, false) && !decode()) return nullptr;
    if (number_ == max_frames)
      throw InputError("too_large", fmt::format("it has more than {} frames", max_frames));
    FramePtr frame = is_on_card() ? take_surface() : converted(*frame_, info_.stored_size, format_);
    frame->pts = clock_.next(frame->best_effort_timestamp, duration_of(*frame));
    const double time = time_of(frame->pts);
    return std::make_shared<DecodedFrame>(std::move(frame), format_, number_++, std::max(time, 0.));
  }

  std::shared_ptr<const Frame> seek(int number, double time) override try {
    constexpr double slack = 1e-4;
    const std::int64_t stamp = std::llround((time - time_of(0)) / av_q2d(input_.video().time_base));
    const bool has_index = input_.is("mov") || input_.is("matroska");
    if (!has_index || av_seek_frame(&input_.format(), input_.video().index, stamp, AVSEEK_FLAG_BACKWARD) < 0)
      return nullptr;
    avcodec_flush_buffers(decoder_.get());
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

  bool is_on_card() const { return decoder_->hw_device_ctx != nullptr; }
  AVPixelFormat own_format() const {
    return is_on_card() ? format_on_card(*frame_, *decoder_) : format_of(*frame_);
  }

  FramePtr take_surface() {
    if (own_format() != format_ || Size{frame_->width, frame_->height} != info_.stored_size)
      throw InputError("unsupported", "only the host can bring its frames to one size and format");
    return std::exchange(frame_, FramePtr(allocated(av_frame_alloc())));
  }

  void open_decoder(Index max_pixels, int threads, DriverHandles card) {
    const AVCodecParameters& stream = *input_.video().codecpar;
    if (Size{stream.width, stream.height}.area() > max_pixels)
      throw InputError("too_large", fmt::format("its {}x{} pixels are more than the limit of {}",
                                                stream.width, stream.height, max_pixels));
    const AVCodec* codec = avcodec_find_decoder(stream.codec_id);
    if (codec == nullptr)
      throw InputError("unsupported",
                       fmt::format("FFmpeg has no decoder for {}", avcodec_get_name(stream.codec_id)));
    decoder_.reset(allocated(avcodec_alloc_context3(codec)));
    avcodec_parameters_to_context(decoder_.get(), &stream);
    decoder_->pkt_timebase = input_.video().time_base;
    decoder_->max_pixels = 2 * std::min<Index>(max_pixels, INT_MAX / 2);  // It counts its padding.
    decoder_->thread_count = threads;
    decoder_->err_recognition = AV_EF_EXPLODE;  // Or it would patch damage up from earlier frames.
    if (card.context != nullptr) attach_card(*decoder_, card);
    if (const int result = avcodec_open2(decoder_.get(), codec, nullptr); result < 0)
      throw InputError("unsupported",
                       fmt::format("its {} cannot be decoded: {}", codec->name, error_text(result)));
  }

  void describe() {
    const AVPixelFormat own = own_format();
    const bool deep = depth_of(own) > 8;
    format_ = is_plain_yuv(own) ? own : deep ? AV_PIX_FMT_YUV444P10 : AV_PIX_FMT_YUV444P;
    const AVRational rate = av_guess_frame_rate(&input_.format(), &input_.video(), nullptr);
    info_ = {.stored_size = {frame_->width, frame_->height},
             .orientation = orientation_of(input_.video()),
             .pixel_format = {3, deep ? DataType::u16 : DataType::u8},
             .transfer = frame_->color_trc,
             .primaries = frame_->color_primaries,
             .interlaced = is_interlaced(*frame_),
             .rate = rate.num > 0 ? av_q2d(rate) : 25};
    for (const AVStream* stream : input_.streams())
      info_.has_sound |= stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO;
    const auto listed = static_cast<double>(input_.video().nb_frames);
    const double by_length = static_cast<double>(input_.format().duration) / AV_TIME_BASE * info_.rate;
    info_.frames_announced =
        static_cast<int>(std::clamp<double>(listed > 0 ? listed : by_length, 1, max_frames));
  }

  /// Into `frame_`. False at the end.
  bool decode() {
    while (true) {
      const int result = avcodec_receive_frame(decoder_.get(), frame_.get());
      if (result == AVERROR(EAGAIN)) {
        feed();
        continue;
      }
      if (result == AVERROR_EOF && input_.ended_early()) fail();
      if (result == AVERROR_EOF) return false;
      if (result < 0 || frame_->decode_error_flags != 0 || (frame_->flags & AV_FRAME_FLAG_CORRUPT) != 0)
        fail();
      return true;
    }
  }

  void feed() {
    while (input_.read(*packet_)) {
      if (packet_->stream_index != input_.video().index) continue;
      // A broadcast is recorded from any moment, and nobody can decode it before its first key frame.
      has_begun_ |= !input_.is("mpegts") || (packet_->flags & AV_PKT_FLAG_KEY) != 0;
      if (!has_begun_) continue;
      // Transport streams flag every joint so; their decoder tells whether anything is missing.
      const bool is_partial = (packet_->flags & AV_PKT_FLAG_CORRUPT) != 0 && !input_.is("mpegts");
      if (is_partial || avcodec_send_packet(decoder_.get(), packet_.get()) < 0) fail();
      return;
    }
    avcodec_send_packet(decoder_.get(), nullptr);
  }

  [[noreturn]] void fail() const {
    if (avio_feof(input_.format().pb) != 0 && input_.ended_early())
      throw InputError("truncated", fmt::format("it is cut short at frame {}", number_));
    throw InputError("damaged", fmt::format("it is damaged at frame {}, or soon after", number_));
  }

  Demuxer input_;
  CodecPtr decoder_;
  PacketPtr packet_{allocated(av_packet_alloc())};
  FramePtr frame_{allocated(av_frame_alloc())};
  Info info_;
  AVPixelFormat format_ = AV_PIX_FMT_NONE;
  SteadyClock clock_;
  int number_ = 0;
  bool is_fresh_ = true;  ///< `frame_` has not been handed out.
  bool has_begun_ = false;
};

}  // namespace

std::unique_ptr<Reader> make_reader(const std::string& path, Index max_pixels, int threads,
                                    DriverHandles card) {
  return std::make_unique<ClipReader>(path, max_pixels, threads, card);
}

}  // namespace facemill::video
