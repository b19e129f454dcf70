#include "cuda/buffer.h"

#include <fmt/format.h>

#include <atomic>

#include "core/pixels/image.h"
#include "cuda/check.h"

namespace facemill::cuda {

SharedBuffer::SharedBuffer(std::size_t bytes) : bytes_(bytes) {
  if (bytes == 0) return;
  void* address = nullptr;
  check(cudaMalloc(&address, bytes), fmt::format("allocate {} bytes", bytes).c_str());
  // cudaFree waits for the device, so work still queued on the memory is safe.
  owner_.reset(address, [](void* block) { static_cast<void>(cudaFree(block)); });
}

namespace {

/// WSL2 allows about this much in all, and elsewhere more only takes from the page cache.
std::atomic<std::size_t> pinned_limit = std::size_t{1} << 30U;
std::atomic<std::size_t> pinned = 0;

}  // namespace

std::size_t limit_pinned_memory(std::size_t bytes) { return pinned_limit.exchange(bytes); }
std::size_t pinned_bytes() { return pinned; }

std::shared_ptr<void> allocate_pinned(std::size_t bytes) {
  if (bytes == 0) return {};
  if (pinned.fetch_add(bytes) + bytes <= pinned_limit) {
    void* address = nullptr;
    if (cudaHostAlloc(&address, bytes, cudaHostAllocPortable) == cudaSuccess) {
      return {address, [bytes](void* block) {
                static_cast<void>(cudaFreeHost(block));
                pinned -= bytes;
              }};
    }
    static_cast<void>(cudaGetLastError());
    limit_pinned_memory(pinned - bytes);  // Asking again would fail again, and slowly.
  }
  pinned -= bytes;
  return allocate_host(bytes);
}

}  // namespace facemill::cuda
