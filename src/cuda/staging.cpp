#include "cuda/staging.h"

#include <algorithm>
#include <cstring>

#include "cuda/transfer.h"

namespace facemill::cuda {
namespace {

constexpr std::size_t ring_bytes = std::size_t{8} << 20U;
constexpr std::size_t ring_alignment = 64;

}  // namespace

Staging::Staging(StreamRef stream)
    : stream_(stream), ring_(allocate_pinned(ring_bytes)), tables_(max_table_bytes) {}

void Staging::upload(DevicePtr<void> to, const void* host, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    if (used_ == ring_bytes) drain();
    const std::size_t piece = std::min(bytes - done, ring_bytes - used_);
    std::byte* const pinned = static_cast<std::byte*>(ring_.get()) + used_;
    std::memcpy(pinned, static_cast<const std::byte*>(host) + done, piece);
    copy(to.as<std::byte>() + static_cast<std::ptrdiff_t>(done), pinned, piece, stream_);
    used_ += (piece + ring_alignment - 1) / ring_alignment * ring_alignment;
    done += piece;
  }
}

void Staging::drain() {
  stream_.wait();
  used_ = 0;
}

}  // namespace facemill::cuda
