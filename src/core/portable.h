// What code needs in order to compile for both the host and a CUDA device.
#pragma once

#include <atomic>

#ifdef __CUDACC__
#define FM_HOST_DEVICE __host__ __device__
#else
#define FM_HOST_DEVICE
#endif

namespace facemill {

/// Adds one to a counter that other threads share, and returns the value before.
FM_HOST_DEVICE inline int fetch_increment(int& counter) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&counter, 1);
#else
  return std::atomic_ref<int>(counter).fetch_add(1, std::memory_order_relaxed);
#endif
}

}  // namespace facemill
