#include "codec/video/ffmpeg/muxer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "codec/video/clip.h"
#include "core/error.h"

namespace facemill::video {
namespace {

/// A transport stream would take any other sound as data that nobody plays.
constexpr std::array broadcast_sound{AV_CODEC_ID_AAC,  AV_CODEC_ID_AAC_LATM, AV_CODEC_ID_AC3,
                                     AV_CODEC_ID_EAC3, AV_CODEC_ID_MP2,      AV_CODEC_ID_MP3,
                                     AV_CODEC_ID_OPUS, AV_CODEC_ID_DTS};

}  // namespace

Muxer::Muxer(const Container& container, const std::string& path, std::string source,
             const std::function<void(ByteView)>& stream)
    : container_(container), is_trial_(path.empty() && !stream), source_(std::move(source)) {
  check(avformat_alloc_output_context2(&format_, nullptr, container.muxer, ("file:" + path).c_str()));
  format_->flags |= AVFMT_FLAG_BITEXACT;                      // No random identifiers.
  format_->strict_std_compliance = FF_COMPLIANCE_UNOFFICIAL;  // Or an MP4 would not say that it is a sphere.
  if (!is_trial_ && !stream) av_opt_set(format_->priv_data, "movflags", "+faststart", 0);
  if (!stream) return;
  format_->pb = stream_.emplace(stream).get();
  format_->flush_packets = 1;
  // Nothing waits for longer than a fifth of a second, whether for the sound or for the end of a fragment.
  format_->max_interleave_delta = AV_TIME_BASE / 5;
  if (format_->priv_data == nullptr || format_->oformat->priv_class == nullptr) return;
  av_opt_set_int(format_->priv_data, "frag_duration", AV_TIME_BASE / 5, 0);
  av_opt_set_int(format_->priv_data, "cluster_time_limit", 200, 0);
  av_opt_set(format_->priv_data, "movflags", "frag_keyframe+delay_moov+default_base_moof+skip_trailer", 0);
}

Muxer::~Muxer() {
  if (is_trial_ && format_->pb != nullptr) {
    std::uint8_t* written = nullptr;
    avio_close_dyn_buf(std::exchange(format_->pb, nullptr), &written);
    av_free(written);
  }
  if (!stream_) avio_closep(&format_->pb);
  avformat_free_context(format_);
}

void Muxer::check(int result) const {
  if (stream_) stream_->rethrow();
  if (result >= 0) return;
  for (const int cause : {ENOSPC, EDQUOT, EFBIG, EIO}) {
    if (result == AVERROR(cause) && !is_trial_)
      throw FatalError(fmt::format("cannot write the video of {}: {}", source_, error_text(result)));
  }
  throw InputError("unwritable", "its video cannot be written: " + error_text(result));
}

AVStream& Muxer::add_stream(const AVCodecParameters& parameters, AVRational time_base) {
  AVStream& stream = *allocated(avformat_new_stream(format_, nullptr));
  check(avcodec_parameters_copy(stream.codecpar, &parameters));
  stream.codecpar->codec_tag = 0;
  stream.time_base = time_base;
  return stream;
}

AVStream& Muxer::add_stream(const AVCodecContext& encoder) {
  AVStream& stream = *allocated(avformat_new_stream(format_, nullptr));
  check(avcodec_parameters_from_context(stream.codecpar, &encoder));
  stream.time_base = encoder.time_base;
  if (encoder.codec_type != AVMEDIA_TYPE_VIDEO) return stream;
  stream.avg_frame_rate = encoder.framerate;
  stream.sample_aspect_ratio = encoder.sample_aspect_ratio;
  // Apple's players take HEVC under no other tag.
  if (encoder.codec_id == AV_CODEC_ID_HEVC && keeps_rotation(container_.muxer))
    stream.codecpar->codec_tag = MKTAG('h', 'v', 'c', '1');
  return stream;
}

bool Muxer::would_take(const AVCodecParameters& parameters, AVRational time_base) const try {
  if (parameters.codec_id == AV_CODEC_ID_NONE ||
      (container_.is("mpegts") && std::ranges::count(broadcast_sound, parameters.codec_id) == 0))
    return false;
  Muxer trial(container_);
  for (const AVStream* stream : std::span(format_->streams, format_->nb_streams))
    trial.add_stream(*stream->codecpar, stream->time_base).avg_frame_rate = stream->avg_frame_rate;
  trial.add_stream(parameters, time_base);
  trial.start();
  return true;
} catch (const InputError&) {
  return false;
}

void Muxer::start() {
  if (!stream_)
    check(is_trial_ ? avio_open_dyn_buf(&format_->pb)
                    : avio_open(&format_->pb, format_->url, AVIO_FLAG_WRITE));
  check(avformat_write_header(format_, nullptr));
}

void Muxer::put(AVPacket& packet, AVRational unit, const AVStream& stream) {
  av_packet_rescale_ts(&packet, unit, stream.time_base);
  packet.stream_index = stream.index;
  packet.pos = -1;
  check(av_interleaved_write_frame(format_, &packet));
}

void Muxer::finish() {
  check(av_write_trailer(format_));
  if (!is_trial_ && !stream_) check(avio_closep(&format_->pb));
}

}  // namespace facemill::video
