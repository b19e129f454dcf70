#pragma once

#include <deque>
#include <mutex>

#include "codec/video/ffmpeg/libav.h"

namespace facemill::video {

using FormatPtr = std::unique_ptr<AVFormatContext, Freeing<AVFormatContext, avformat_close_input>>;

/// What the reader of a pipe leaves for the writers, which cannot open the clip again: the description of its
/// streams, and its latest packets of sound. It is for any thread.
class SoundLog {
 public:
  SoundLog(const AVFormatContext& opened, int video_stream);

  /// A copy that has streams, and nothing to read.
  FormatPtr description() const;
  const std::string& container() const { return container_; }
  int video_stream() const { return video_stream_; }

  /// Passes over a packet that is no sound.
  void add(const AVPacket& packet);
  /// Gives the packet with the number `next` or the oldest after it, and counts on. False if it has not come
  /// yet.
  bool read(std::uint64_t& next, AVPacket& packet) const;
  /// Forgets the sound of before this time, in seconds.
  void forget_before(double time);

 private:
  void forget_oldest();

  FormatPtr description_;
  std::string container_;
  int video_stream_;
  mutable std::mutex mutex_;
  std::deque<PacketPtr> packets_;
  std::uint64_t forgotten_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace facemill::video
