#include "codec/video/ffmpeg/sound.h"

#include <fmt/format.h>

#include <array>
#include <string>
#include <utility>

#include "core/cure.h"
#include "core/error.h"
#include "core/system/messages.h"

namespace facemill::video {
namespace {

/// In seconds. So much sound from before the start stays, since it primes the decoder.
constexpr double priming_time = 0.1;

/// The length of an AMR frame with its header, by the type in that header (RFC 4867).
constexpr std::array narrow_amr_bytes{13, 14, 16, 18, 20, 21, 27, 32, 6, 1, 1, 1, 1, 1, 1, 1};
constexpr std::array wide_amr_bytes{18, 24, 33, 37, 41, 47, 51, 59, 61, 6, 1, 1, 1, 1, 1, 1};
constexpr AVRational amr_frame_time{1, 50};

/// FFmpeg's name for it, or else the four letters that the file has.
std::string sound_name(const AVCodecParameters& sound) {
  if (sound.codec_id != AV_CODEC_ID_NONE) return avcodec_get_name(sound.codec_id);
  std::array<char, AV_FOURCC_MAX_STRING_SIZE> tag{};
  return av_fourcc_make_string(tag.data(), sound.codec_tag);
}

/// Whether an edit list has cut it out.
bool is_hidden(const AVPacket& packet, AVRational unit) {
  const double time = static_cast<double>(packet.pts) * av_q2d(unit);
  return (packet.flags & AV_PKT_FLAG_DISCARD) != 0 && (time >= 0 || time < -priming_time);
}

}  // namespace

SoundTracks::SoundTracks(Demuxer& source, const WriterSettings& settings, std::int64_t start, Muxer& output)
    : source_(source), settings_(settings), start_(start), output_(output) {
  if (settings.encoding.sound == Sound::drop) return;
  int number = 0;
  for (const AVStream* stream : source.streams()) {
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO) add(*stream, ++number);
  }
  if (settings.is_excerpt && !tracks_.empty() && !source.is_broadcast() && !source.is_piped())
    av_seek_frame(&source.format(), source.video().index, start, AVSEEK_FLAG_BACKWARD);
}

void SoundTracks::add(const AVStream& from, int number) {
  const Sound wish = settings_.encoding.sound;
  const std::string name = fmt::format("sound track {} ({})", number, sound_name(*from.codecpar));
  Track track;
  const bool copies = wish != Sound::convert && output_.would_take(*from.codecpar, from.time_base);
  if (!copies) track.converter = SoundConverter::open(from, container_named(settings_.container), output_);
  if (copies) {
    track.stream = &output_.add_stream(*from.codecpar, from.time_base);
  } else if (track.converter) {
    if (wish == Sound::copy)
      throw InputError(
          "unwritable",
          with_cure(fmt::format("its {} cannot go into {}", name, settings_.container), Cure::convert_sound));
    track.stream = &track.converter->stream();
  } else {
    const bool is_known =
        avcodec_find_decoder(from.codecpar->codec_id) != nullptr && from.codecpar->sample_rate > 0;
    return notice(fmt::format("{}: {} is left out, since {}", settings_.source.path, name,
                              is_known ? "the container has no room for it" : "FFmpeg cannot decode it"));
  }
  track.stream->disposition = from.disposition & AV_DISPOSITION_DEFAULT;
  copy_tag(from.metadata, track.stream->metadata, "language");
  tracks_[from.index] = std::move(track);
}

void SoundTracks::write(std::optional<std::int64_t> end) {
  const AVRational unit = source_.video().time_base;
  for (; !tracks_.empty() && (packet_->data != nullptr || source_.read(*packet_));
       av_packet_unref(packet_.get())) {
    const auto found = tracks_.find(packet_->stream_index);
    const AVRational own = source_.streams()[packet_->stream_index]->time_base;
    if (found == tracks_.end() || is_hidden(*packet_, own)) continue;
    if (end && packet_->dts != AV_NOPTS_VALUE && av_compare_ts(packet_->dts, own, *end, unit) >= 0) return;
    Track& track = found->second;
    packet_->pts = packet_->dts =
        track.clock.next(packet_->dts, packet_->duration) - av_rescale_q(start_, unit, own);
    if (packet_->dts >= 0 || !settings_.is_excerpt) write_frames(*packet_, own, track);
  }
}

/// Phones put several frames of AMR into a packet, and FFmpeg's muxer and decoder take only one.
void SoundTracks::write_frames(AVPacket& packet, AVRational unit, const Track& track) {
  const AVCodecID codec = source_.streams()[packet.stream_index]->codecpar->codec_id;
  if (codec != AV_CODEC_ID_AMR_NB && codec != AV_CODEC_ID_AMR_WB) return write_packet(packet, unit, track);
  const auto& lengths = codec == AV_CODEC_ID_AMR_NB ? narrow_amr_bytes : wide_amr_bytes;
  for (int at = 0, number = 0; at < packet.size; ++number) {
    const int length = lengths.at(packet.data[at] >> 3 & 15);
    if (at + length > packet.size) return;
    const PacketPtr frame(allocated(av_packet_clone(&packet)));
    frame->data += std::exchange(at, at + length);
    frame->size = length;
    frame->duration = av_rescale_q(1, amr_frame_time, unit);
    frame->pts = frame->dts = packet.dts + av_rescale_q(number, amr_frame_time, unit);
    write_packet(*frame, unit, track);
  }
}

void SoundTracks::write_packet(AVPacket& packet, AVRational unit, const Track& track) try {
  track.converter ? track.converter->convert(packet) : output_.put(packet, unit, *track.stream);
} catch (const InputError&) {
  // If it was a waiting packet of the video that failed, the writer finds that one missing.
  notice(fmt::format("{}: a damaged piece of its sound is left out", settings_.source.path));
}

void SoundTracks::finish() {
  if (!settings_.is_excerpt) write({});
  for (const auto& [index, track] : tracks_) {
    if (track.converter) track.converter->finish();
  }
}

}  // namespace facemill::video
