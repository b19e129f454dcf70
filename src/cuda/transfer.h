// Copies and fills. With a stream they are queued on it; without, they are done on return.
#pragma once

#include <span>
#include <stdexcept>

#include "cuda/device_ptr.h"
#include "cuda/stream.h"

namespace facemill::cuda {

void copy(DevicePtr<void> to, const void* host, std::size_t bytes, StreamRef stream);
void copy(void* host, DevicePtr<const void> from, std::size_t bytes, StreamRef stream);
/// The two ranges must not overlap.
void copy(DevicePtr<void> to, DevicePtr<const void> from, std::size_t bytes, StreamRef stream);
void fill(DevicePtr<void> to, std::uint8_t byte, std::size_t bytes, StreamRef stream);

/// The stream behind the blocking forms: the calling thread's own, so they wait for no other work.
inline StreamRef thread_stream() { return StreamRef(cudaStreamPerThread); }

template <class To, class From>
void copy(To to, From from, std::size_t bytes) {
  copy(to, from, bytes, thread_stream());
  thread_stream().wait();
}

inline void fill(DevicePtr<void> to, std::uint8_t byte, std::size_t bytes) {
  fill(to, byte, bytes, thread_stream());
  thread_stream().wait();
}

/// Between two spans or vectors of one element type, at least one on the device. `stream` is one or none.
/// Throws std::length_error if their sizes differ.
template <class To, class From, class... OptionalStream>
void copy_all(To&& to, const From& from, const OptionalStream&... stream) {
  const auto element = []<class Pointer>(Pointer pointer) {
    if constexpr (std::is_pointer_v<Pointer>) {
      return pointer;
    } else {
      return pointer.get();
    }
  };
  using Element = std::remove_pointer_t<decltype(element(to.data()))>;
  static_assert(std::is_same_v<const Element, const std::remove_pointer_t<decltype(element(from.data()))>>);
  if (to.size() != from.size()) throw std::length_error("a copy's source and destination differ in size");
  copy(to.data(), from.data(), to.size() * sizeof(Element), stream...);
}

}  // namespace facemill::cuda
