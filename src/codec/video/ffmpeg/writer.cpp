#include "codec/video/ffmpeg/writer.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "codec/video/ffmpeg/encoders.h"
#include "codec/video/ffmpeg/frame.h"
#include "codec/video/ffmpeg/light_levels.h"
#include "codec/video/ffmpeg/sound.h"

namespace facemill::video {
namespace {

/// In frames: how far one of an excerpt may lie from its place before frames are repeated or left out. Below
/// 0.5, time stamps that only jitter would set that off.
constexpr double most_drift = 0.75;

class ClipWriter final : public Writer {
 public:
  explicit ClipWriter(WriterSettings settings)
      : settings_(std::move(settings)),
        source_(settings_.source),
        output_(container_named(settings_.container), settings_.path, settings_.source.path,
                settings_.stream) {}

  void write(const Frame& given) override {
    const AVFrame& raw = static_cast<const DecodedFrame&>(given).raw();
    if (!encoder_) start(raw);
    settings_.is_excerpt ? write_evenly(raw) : write_at_its_time(raw);
    // Other writers of the same clip are at most a frame behind, and a new excerpt needs a little from
    // before.
    source_.forget_sound_before(raw.pts - av_rescale_q(2, {1, 1}, unit()));
  }

  void finish() override {
    send(nullptr);
    sound_.value().finish();
    output_.finish();
    if (video().nb_frames != packets_) throw InputError("unwritable", "the container has refused a frame");
  }

 private:
  AVRational unit() const { return source_.video().time_base; }
  const AVStream& video() const { return *output_.format().streams[0]; }

  void start(const AVFrame& first) {
    if (settings_.is_excerpt) {
      start_ = first.pts;
    } else if (source_.is_broadcast() && source_.format().start_time != AV_NOPTS_VALUE) {
      start_ = av_rescale_q(source_.format().start_time, AV_TIME_BASE_Q, unit());
    }
    if (settings_.encoding.keeps_date)
      copy_tag(source_.format().metadata, output_.format().metadata, "creation_time");
    add_video(first);
    sound_.emplace(source_, settings_, start_, output_);
    output_.start();
  }

  /// Of the source's side data, only what tells a player how to show the picture is kept.
  void add_video(const AVFrame& first) {
    encoder_ = open_encoder(first, source_, settings_);
    AVStream& stream = output_.add_stream(*encoder_);
    LightLevels::of(source_.video(), first).add_to(stream);
    if (settings_.is_excerpt) return;
    const auto copy = [&](AVPacketSideDataType type) {
      if (const ByteView data = side_data(source_.video(), type); !data.empty())
        add_side_data(stream, type, data);
    };
    copy(AV_PKT_DATA_SPHERICAL);
    copy(AV_PKT_DATA_STEREO3D);
    if (keeps_rotation(settings_.container)) copy(AV_PKT_DATA_DISPLAYMATRIX);
  }

  void write_at_its_time(const AVFrame& raw) {
    const std::int64_t duration =
        duration_of(raw) > 0 ? duration_of(raw) : av_rescale_q(1, av_inv_q(encoder_->framerate), unit());
    const std::int64_t ticks = std::max<std::int64_t>(av_rescale_q(duration, unit(), encoder_->time_base), 1);
    const FramePtr frame = prepared_for(*encoder_, raw);
    frame->pts = clock_.next(av_rescale_q(raw.pts - start_, unit(), encoder_->time_base), ticks);
    durations_[frame->pts] = ticks;
    send(frame.get());
    sound_.value().write_before(raw.pts + duration);
  }

  /// Frame N goes with the sound at N / rate, however uneven the source is.
  void write_evenly(const AVFrame& raw) {
    const double place = static_cast<double>(raw.pts - start_) * av_q2d(unit()) * av_q2d(encoder_->framerate);
    while (latest_ && place > static_cast<double>(written_) + most_drift) write_latest();
    latest_ = prepared_for(*encoder_, raw);
    if (place >= static_cast<double>(written_) - most_drift) write_latest();
  }

  void write_latest() {
    const AVRational period = av_inv_q(encoder_->framerate);
    latest_->pts = av_rescale_q(written_++, period, encoder_->time_base);
    durations_[latest_->pts] = av_rescale_q(1, period, encoder_->time_base);
    send(latest_.get());
    sound_.value().write_before(start_ + av_rescale_q(written_, period, unit()));
  }

  void send(const AVFrame* frame) {
    // x265 leaves the decoding times of a clip of one or two frames unset. So few are never reordered.
    const bool is_in_order = frame == nullptr && packets_ + std::ssize(durations_) <= 2;
    output_.check(encode(*encoder_, frame, [&](AVPacket& packet) {
      if (is_in_order && encoder_->codec_id == AV_CODEC_ID_HEVC) packet.dts = packet.pts;
      if (const auto known = durations_.extract(packet.pts)) packet.duration = known.mapped();
      output_.put(packet, encoder_->time_base, video());
      ++packets_;
    }));
  }

  WriterSettings settings_;
  Demuxer source_;
  Muxer output_;
  CodecPtr encoder_;
  std::optional<SoundTracks> sound_;
  std::int64_t start_ = 0;                          ///< The source's time stamp that becomes 0.
  std::map<std::int64_t, std::int64_t> durations_;  ///< Of the frames in the encoder, which forgets them.
  SteadyClock clock_;
  std::int64_t packets_ = 0;
  FramePtr latest_;           ///< An excerpt's frame, which may have to be repeated.
  std::int64_t written_ = 0;  ///< An excerpt's frames.
};

}  // namespace

std::unique_ptr<Writer> make_writer(const WriterSettings& settings) {
  return std::make_unique<ClipWriter>(settings);
}

}  // namespace facemill::video
