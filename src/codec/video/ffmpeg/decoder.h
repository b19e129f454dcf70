#pragma once

#include <cstdint>
#include <optional>

#include "codec/video/ffmpeg/demuxer.h"
#include "codec/video/ffmpeg/module.h"

namespace facemill::video {

/// Decodes the moving picture of a file, and reports damage where FFmpeg would patch it up.
class Decoder {
 public:
  /// Throws InputError.
  Decoder(Demuxer& input, const ReaderSettings& settings);

  enum class Outcome : std::uint8_t { frame, damage, end };
  /// After damage come the whole frames that were still held back, and then those from the next key frame on.
  /// That is exact only if the settings ask for salvaging.
  Outcome next(AVFrame& frame);
  /// Forgets all that it holds, as after a seek.
  void restart();

  const AVCodecContext& context() const { return *context_; }

 private:
  void open(const ReaderSettings& settings);
  /// Makes `packet_` the next one to decode. Returns false at the end.
  bool peek();
  /// Returns false at damage.
  bool feed();
  bool opens_gop(const AVPacket& packet) const;

  Demuxer& input_;
  CodecPtr context_;
  PacketPtr packet_ = new_packet();
  bool has_packet_ = false;
  bool awaits_key_;
  bool is_starting_ = true;     ///< No packet has been decoded since the start, a seek or damage.
  int lenient_packets_ = 0;     ///< So many more may refer to frames from before the start.
  bool is_recovering_ = false;  ///< It is being drained after damage.
  bool has_ended_ = false;
  std::optional<std::int64_t> damaged_pts_;
};

}  // namespace facemill::video
