#pragma once

#include <exception>

#include "codec/video/clip.h"
#include "codec/video/ffmpeg/libav.h"

namespace facemill::video {

/// Lets FFmpeg read or write through the program's own functions.
class ByteIo {
 public:
  /// The source has a pipe or `read_at`.
  explicit ByteIo(Source source);
  explicit ByteIo(std::function<void(ByteView)> stream);
  ByteIo(const ByteIo&) = delete;
  ByteIo& operator=(const ByteIo&) = delete;
  ~ByteIo();

  AVIOContext* get() const { return context_; }
  /// The size of the source, or of as much of a pipe as has come.
  std::uint64_t size() const { return source_.pipe ? position_ : source_.size; }
  /// Throws what those functions have thrown, which could not pass through FFmpeg.
  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  template <class Work>
  int guarded(Work work);
  static int read(void* self, std::uint8_t* buffer, int size);
  static std::int64_t seek(void* self, std::int64_t offset, int whence);

  Source source_;
  std::function<void(ByteView)> stream_;
  std::uint64_t position_ = 0;
  std::exception_ptr failure_;
  AVIOContext* context_ = nullptr;
};

}  // namespace facemill::video
