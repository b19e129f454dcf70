#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "codec/video/ffmpeg/muxer.h"

namespace facemill::video {

/// Decodes one sound track, and encodes it again as the container's usual sound.
class SoundConverter {
 public:
  /// Adds a stream to `output`. Returns null, and adds none, if FFmpeg cannot decode `source` or the
  /// container has no room for it.
  static std::unique_ptr<SoundConverter> open(const AVStream& source, const Container& container,
                                              Muxer& output);
  SoundConverter(CodecPtr decoder, CodecPtr encoder, Muxer& output);

  AVStream& stream() const { return stream_; }
  /// The packet's time stamps are the output's, in the source's time base. A damaged packet leaves a gap.
  void convert(const AVPacket& packet);
  void finish();

 private:
  struct FreeFifo {
    void operator()(AVAudioFifo* fifo) const { av_audio_fifo_free(fifo); }
  };

  void decode(const AVPacket* packet);
  /// Null gives what the resampler still holds.
  void resample(const AVFrame* decoded);
  /// `last`: the remainder makes a shorter frame.
  void encode_queued(bool last);
  FramePtr empty_frame() const;
  void send(const AVFrame* frame);

  CodecPtr decoder_;
  CodecPtr encoder_;
  Muxer& output_;
  AVStream& stream_;
  std::unique_ptr<SwrContext, Freeing<SwrContext, swr_free>> resampler_{allocated(swr_alloc())};
  std::unique_ptr<AVAudioFifo, FreeFifo> queue_;  ///< Encoders take frames of one length only.
  std::optional<std::int64_t> queue_start_;       ///< The time of its first sample, in samples.
};

}  // namespace facemill::video
