#include "cuda/transfer.h"

#include "cuda/check.h"

namespace facemill::cuda {

void copy(DevicePtr<void> to, const void* host, std::size_t bytes, StreamRef stream) {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to.get(), host, bytes, cudaMemcpyHostToDevice, stream.get()), "copy to the GPU");
}

void copy(void* host, DevicePtr<const void> from, std::size_t bytes, StreamRef stream) {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(host, from.get(), bytes, cudaMemcpyDeviceToHost, stream.get()), "copy from the GPU");
}

void copy(DevicePtr<void> to, DevicePtr<const void> from, std::size_t bytes, StreamRef stream) {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to.get(), from.get(), bytes, cudaMemcpyDeviceToDevice, stream.get()),
        "copy within the GPU");
}

void fill(DevicePtr<void> to, std::uint8_t byte, std::size_t bytes, StreamRef stream) {
  if (bytes == 0) return;
  check(cudaMemsetAsync(to.get(), byte, bytes, stream.get()), "fill GPU memory");
}

}  // namespace facemill::cuda
