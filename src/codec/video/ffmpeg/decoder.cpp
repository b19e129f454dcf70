#include "codec/video/ffmpeg/decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "codec/video/ffmpeg/card.h"
#include "core/error.h"

namespace facemill::video {
namespace {

/// H.264 keeps up to 16 frames for reference, and each may come as two fields.
constexpr int longest_reference = 32;

/// Whether an H.264 packet has a slice of an IDR picture, which refers to nothing before it.
bool has_idr_slice(const AVPacket& packet, const AVCodecParameters& stream) {
  const auto is_idr = [&](std::int64_t header) { return (packet.data[header] & 0x1F) == 5; };
  const bool has_lengths = stream.extradata_size > 4 && stream.extradata[0] == 1;
  if (!has_lengths) {
    for (std::int64_t at = 0; at + 3 < packet.size; ++at) {
      if (packet.data[at] == 0 && packet.data[at + 1] == 0 && packet.data[at + 2] == 1 && is_idr(at + 3))
        return true;
    }
    return false;
  }
  const int length_bytes = (stream.extradata[4] & 3) + 1;
  for (std::int64_t at = 0; at + length_bytes < packet.size;) {
    std::int64_t length = 0;
    for (int i = 0; i < length_bytes; ++i) length = length << 8 | packet.data[at++];
    if (is_idr(at)) return true;
    at += length;
  }
  return false;
}

const AVCodec* decoder_for(const AVStream& stream) {
  const AVCodecID codec = stream.codecpar->codec_id;
  const AVDictionaryEntry* alpha = av_dict_get(stream.metadata, "alpha_mode", nullptr, 0);
  const bool is_transparent = alpha != nullptr && std::string_view(alpha->value) == "1";
  // FFmpeg's own decoders for these two ignore the alpha channel, and would show what it hides.
  if (is_transparent && codec == AV_CODEC_ID_VP8) return avcodec_find_decoder_by_name("libvpx");
  if (is_transparent && codec == AV_CODEC_ID_VP9) return avcodec_find_decoder_by_name("libvpx-vp9");
  return avcodec_find_decoder(codec);
}

}  // namespace

// A broadcast is recorded from any moment, and nobody can decode it before its first key frame.
Decoder::Decoder(Demuxer& input, const ReaderSettings& settings)
    : input_(input), awaits_key_(input.is_broadcast()) {
  const AVCodecParameters& stream = *input_.video().codecpar;
  if (Size{stream.width, stream.height}.area() > settings.max_pixels)
    throw InputError("too_large", fmt::format("its {}x{} pixels are more than the limit of {}", stream.width,
                                              stream.height, settings.max_pixels));
  open(settings);
}

void Decoder::open(const ReaderSettings& settings) {
  const AVStream& stream = input_.video();
  const AVCodec* codec = decoder_for(stream);
  if (codec == nullptr)
    throw InputError("unsupported", fmt::format("FFmpeg has no decoder for {}",
                                                avcodec_get_name(stream.codecpar->codec_id)));
  context_.reset(allocated(avcodec_alloc_context3(codec)));
  avcodec_parameters_to_context(context_.get(), stream.codecpar);
  context_->pkt_timebase = stream.time_base;
  context_->max_pixels = 2 * std::min<Index>(settings.max_pixels, INT_MAX / 2);  // It counts its padding.
  context_->err_recognition = AV_EF_EXPLODE;  // Or it would patch damage up from earlier frames.
  if (settings.reading == Reading::check) context_->skip_loop_filter = AVDISCARD_ALL;
  // Threads report an error some packets late, and keep the strictness that they started with.
  const bool goes_by_packet = settings.reading == Reading::salvage || (peek() && opens_gop(*packet_));
  context_->thread_count = goes_by_packet ? 1 : settings.threads;
  // With a thread for each frame, FFmpeg 5.1 aborts the process on a damaged one of this codec.
  if (codec->id == AV_CODEC_ID_MPEG4) context_->thread_type = FF_THREAD_SLICE;
  if (settings.card.context != nullptr) decode_on_card(*context_, settings.card);
  if (const int result = avcodec_open2(context_.get(), codec, nullptr); result < 0)
    throw InputError("unsupported",
                     fmt::format("its {} cannot be decoded: {}", codec->name, error_text(result)));
}

/// After such a key frame, FFmpeg's H.264 decoder takes the frames before it for lost. Its others do not.
bool Decoder::opens_gop(const AVPacket& packet) const {
  const AVCodecParameters& stream = *input_.video().codecpar;
  return stream.codec_id == AV_CODEC_ID_H264 && !has_idr_slice(packet, stream);
}

void Decoder::restart() {
  avcodec_flush_buffers(context_.get());
  has_packet_ = has_packet_ && is_recovering_;
  is_starting_ = true;
  is_recovering_ = false;
  damaged_pts_.reset();
}

bool Decoder::peek() {
  while (has_packet_ || input_.read(*packet_)) {
    const bool is_key = (packet_->flags & AV_PKT_FLAG_KEY) != 0;
    has_packet_ = packet_->stream_index == input_.video().index && (is_key || !awaits_key_);
    if (!has_packet_) continue;
    awaits_key_ = false;
    return true;
  }
  return false;
}

bool Decoder::feed() {
  if (!peek()) {
    avcodec_send_packet(context_.get(), nullptr);
    return true;
  }
  if (input_.take_complaint()) return false;
  if (std::exchange(is_starting_, false)) lenient_packets_ = opens_gop(*packet_) ? longest_reference : 0;
  context_->err_recognition = lenient_packets_ > 0 ? 0 : AV_EF_EXPLODE;
  lenient_packets_ = std::max(lenient_packets_ - 1, 0);

  // A transport stream flags every joint as corrupt, but not the packet in which it breaks off.
  const bool is_partial = input_.is("mpegts")
                              ? input_.is_exhausted() && input_.ended_early() && !input_.holds_video()
                              : (packet_->flags & AV_PKT_FLAG_CORRUPT) != 0;
  has_packet_ = false;
  if (!is_partial && avcodec_send_packet(context_.get(), packet_.get()) >= 0) return true;
  damaged_pts_ = packet_->pts;
  return false;
}

Decoder::Outcome Decoder::next(AVFrame& frame) {
  while (true) {
    const int result = avcodec_receive_frame(context_.get(), &frame);
    if (result == AVERROR(EAGAIN) && feed()) continue;
    if (result == AVERROR_EOF && !is_recovering_)
      return !std::exchange(has_ended_, true) && input_.ended_early() ? Outcome::damage : Outcome::end;

    const bool is_whole = result >= 0 && frame.decode_error_flags == 0 &&
                          (frame.flags & AV_FRAME_FLAG_CORRUPT) == 0 && frame.pts != damaged_pts_;
    if (is_whole) return Outcome::frame;
    if (is_recovering_) {
      if (result < 0) restart();
      continue;
    }
    is_recovering_ = awaits_key_ = true;
    // If only the next packet is at fault, the frames that the decoder holds are whole.
    result == AVERROR(EAGAIN) ? void(avcodec_send_packet(context_.get(), nullptr)) : restart();
    return Outcome::damage;
  }
}

}  // namespace facemill::video
