#include "codec/video/ffmpeg/byte_io.h"

namespace facemill::video {
namespace {

constexpr int io_buffer_bytes = 256 << 10;

std::uint8_t* new_io_buffer() { return static_cast<std::uint8_t*>(allocated(av_malloc(io_buffer_bytes))); }

}  // namespace

template <class Work>
int ByteIo::guarded(Work work) try {
  return failure_ ? AVERROR_EXIT : work();
} catch (...) {
  failure_ = std::current_exception();
  return AVERROR_EXIT;
}

ByteIo::ByteIo(Source source)
    : source_(std::move(source)),
      context_(allocated(avio_alloc_context(new_io_buffer(), io_buffer_bytes, 0, this, read, nullptr,
                                            source_.pipe ? nullptr : seek))) {}

ByteIo::ByteIo(std::function<void(ByteView)> stream) : stream_(std::move(stream)) {
  // The bytes are constant from FFmpeg 7 on.
  const auto write = [](void* self, auto* bytes, int size) {
    auto& io = *static_cast<ByteIo*>(self);
    return io.guarded([&] {
      io.stream_({bytes, static_cast<std::size_t>(size)});
      return size;
    });
  };
  context_ =
      allocated(avio_alloc_context(new_io_buffer(), io_buffer_bytes, 1, this, nullptr, write, nullptr));
}

ByteIo::~ByteIo() {
  av_freep(static_cast<void*>(&context_->buffer));
  avio_context_free(&context_);
}

int ByteIo::read(void* self, std::uint8_t* buffer, int size) {
  auto& io = *static_cast<ByteIo*>(self);
  return io.guarded([&] {
    const std::span room(buffer, size);
    const std::size_t count =
        io.source_.pipe ? io.source_.pipe->bytes(room) : io.source_.read_at(io.position_, room);
    io.position_ += count;
    return count == 0 ? AVERROR_EOF : static_cast<int>(count);
  });
}

std::int64_t ByteIo::seek(void* self, std::int64_t offset, int whence) {
  auto& io = *static_cast<ByteIo*>(self);
  if (whence == AVSEEK_SIZE) return static_cast<std::int64_t>(io.source_.size);
  if (whence != SEEK_SET || offset < 0) return AVERROR(EINVAL);
  io.position_ = offset;
  return offset;
}

}  // namespace facemill::video
