#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "codec/video/clip.h"
#include "codec/video/ffmpeg/demuxer.h"
#include "codec/video/ffmpeg/sound_converter.h"

namespace facemill::video {

/// Carries a clip's sound tracks into the video that is written from it. Its times are in the time base of
/// the source's video.
class SoundTracks {
 public:
  /// Adds their streams to `output`. The source's time `start` becomes 0. Throws InputError only if the
  /// settings insist on a copy that the container refuses.
  SoundTracks(Demuxer& source, const WriterSettings& settings, std::int64_t start, Muxer& output);

  void write_before(std::int64_t end) { write(end); }
  /// An excerpt's sound stops where it is, and a whole clip's runs to its end.
  void finish();

 private:
  struct Track {
    AVStream* stream = nullptr;
    std::unique_ptr<SoundConverter> converter;  ///< Null for a copy.
    SteadyClock clock;
  };

  void add(const AVStream& from, int number);
  void write(std::optional<std::int64_t> end);
  void write_frames(AVPacket& packet, AVRational unit, const Track& track);
  void write_packet(AVPacket& packet, AVRational unit, const Track& track);

  Demuxer& source_;
  const WriterSettings& settings_;
  std::int64_t start_;
  Muxer& output_;
  std::map<int, Track> tracks_;      ///< By their streams in the source.
  PacketPtr packet_ = new_packet();  ///< Read, but perhaps not yet due.
};

}  // namespace facemill::video
