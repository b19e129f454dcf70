#include "codec/video/ffmpeg/sound_log.h"

namespace facemill::video {
namespace {

/// This bounds the log while no writer is at work. It is over a minute of uncompressed stereo.
constexpr std::size_t most_logged_bytes = std::size_t{16} << 20U;
constexpr std::size_t bytes_round_a_packet = 512;

FormatPtr description_of(const AVFormatContext& format) {
  FormatPtr copy(allocated(avformat_alloc_context()));
  copy->start_time = format.start_time;
  av_dict_copy(&copy->metadata, format.metadata, 0);
  for (const AVStream* from : std::span(format.streams, format.nb_streams)) {
    AVStream& to = *allocated(avformat_new_stream(copy.get(), nullptr));
    avcodec_parameters_copy(to.codecpar, from->codecpar);
    av_dict_copy(&to.metadata, from->metadata, 0);
    to.time_base = from->time_base;
    to.avg_frame_rate = from->avg_frame_rate;
    to.r_frame_rate = from->r_frame_rate;
    to.sample_aspect_ratio = from->sample_aspect_ratio;
    to.disposition = from->disposition;
    for (const AVPacketSideDataType type :
         {AV_PKT_DATA_DISPLAYMATRIX, AV_PKT_DATA_SPHERICAL, AV_PKT_DATA_STEREO3D,
          AV_PKT_DATA_MASTERING_DISPLAY_METADATA, AV_PKT_DATA_CONTENT_LIGHT_LEVEL}) {
      const ByteView data = side_data(*from, type);
      if (!data.empty() && side_data(to, type).empty()) add_side_data(to, type, data);
    }
  }
  return copy;
}

}  // namespace

SoundLog::SoundLog(const AVFormatContext& opened, int video_stream)
    : description_(description_of(opened)), container_(opened.iformat->name), video_stream_(video_stream) {}

FormatPtr SoundLog::description() const { return description_of(*description_); }

void SoundLog::add(const AVPacket& packet) {
  if (std::cmp_greater_equal(packet.stream_index, description_->nb_streams) ||
      description_->streams[packet.stream_index]->codecpar->codec_type != AVMEDIA_TYPE_AUDIO)
    return;
  const std::scoped_lock lock(mutex_);
  packets_.emplace_back(allocated(av_packet_clone(&packet)));
  bytes_ += packet.size + bytes_round_a_packet;
  while (bytes_ > most_logged_bytes) forget_oldest();
}

bool SoundLog::read(std::uint64_t& next, AVPacket& packet) const {
  const std::scoped_lock lock(mutex_);
  next = std::max(next, forgotten_);
  if (next - forgotten_ >= packets_.size()) return false;
  return av_packet_ref(&packet, packets_[next++ - forgotten_].get()) == 0;
}

void SoundLog::forget_before(double time) {
  const std::scoped_lock lock(mutex_);
  const auto time_of = [&](const AVPacket& packet) {
    return static_cast<double>(packet.dts) * av_q2d(description_->streams[packet.stream_index]->time_base);
  };
  while (!packets_.empty() && packets_.front()->dts != AV_NOPTS_VALUE && time_of(*packets_.front()) < time)
    forget_oldest();
}

void SoundLog::forget_oldest() {
  bytes_ -= packets_.front()->size + bytes_round_a_packet;
  packets_.pop_front();
  ++forgotten_;
}

}  // namespace facemill::video
