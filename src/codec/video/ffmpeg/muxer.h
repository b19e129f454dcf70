#pragma once

#include <memory>
#include <span>
#include <string>

#include "codec/video/ffmpeg/byte_io.h"
#include "codec/video/ffmpeg/containers.h"

namespace facemill::video {

/// Puts streams into a container: a file, a stream, or memory that is thrown away, for a trial. Its functions
/// throw InputError for what the container refuses, and FatalError if the disk fails.
class Muxer {
 public:
  /// Without a `path` or a `stream` it is a trial. Errors name `source`.
  explicit Muxer(const Container& container, const std::string& path = {}, std::string source = {},
                 const std::function<void(ByteView)>& stream = {});
  Muxer(const Muxer&) = delete;
  Muxer& operator=(const Muxer&) = delete;
  ~Muxer();

  AVFormatContext& format() const { return *format_; }
  AVStream& add_stream(const AVCodecParameters& parameters, AVRational time_base);
  AVStream& add_stream(const AVCodecContext& encoder);
  /// Whether the container would take one more stream like this, beside those that it has.
  bool would_take(const AVCodecParameters& parameters, AVRational time_base) const;

  void start();
  /// `unit` is that of the packet's time stamps. The packet is left empty.
  void put(AVPacket& packet, AVRational unit, const AVStream& stream);
  void finish();

  /// Throws if `result` is one of FFmpeg's errors.
  void check(int result) const;

 private:
  const Container& container_;
  bool is_trial_;
  std::string source_;
  std::optional<ByteIo> stream_;
  AVFormatContext* format_ = nullptr;
};

/// Sends a frame to an encoder, or null to drain it, and gives `take` each packet that is ready. Returns
/// FFmpeg's error, if there is one.
template <class Take>
int encode(AVCodecContext& encoder, const AVFrame* frame, const Take& take) {
  const PacketPtr packet = new_packet();
  int result = avcodec_send_frame(&encoder, frame);
  while (result >= 0 && (result = avcodec_receive_packet(&encoder, packet.get())) >= 0) take(*packet);
  return result == AVERROR(EAGAIN) || result == AVERROR_EOF ? 0 : result;
}

}  // namespace facemill::video
