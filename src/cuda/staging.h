#pragma once

#include <span>

#include "cuda/buffer.h"

namespace facemill::cuda {

/// Carries host data to one stream through a ring of pinned memory, so that the caller need not wait for the
/// copy. It waits for the stream only when the ring comes round.
class Staging {
 public:
  /// The most that `table` takes.
  static constexpr std::size_t max_table_bytes = std::size_t{1} << 20U;

  explicit Staging(StreamRef stream);

  StreamRef stream() const { return stream_; }

  void upload(DevicePtr<void> to, const void* host, std::size_t bytes);

  /// A device copy of a kernel's arguments, which the next launch on the stream may read.
  template <class T>
  DeviceSpan<const T> table(std::span<const T> rows) {
    const DeviceSpan<T> copy = tables_.slice<T>(0, rows.size());
    upload(copy.data(), rows.data(), rows.size_bytes());
    return copy;
  }

  /// Waits for the stream, which frees the whole ring.
  void drain();

 private:
  StreamRef stream_;
  std::shared_ptr<void> ring_;
  std::size_t used_ = 0;
  SharedBuffer tables_;
};

}  // namespace facemill::cuda
