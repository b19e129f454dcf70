#include "cuda/device.h"

#include <cuda.h>
#include <fmt/format.h>

#include "core/error.h"
#include "cuda/check.h"
#include "cuda/library.h"

namespace facemill::cuda {
namespace {

int device_count() {
  int count = 0;  // Left unwritten when there is no driver.
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw DeviceError(fmt::format("no NVIDIA driver for CUDA {} is installed", CUDART_VERSION / 1000));
  }
  check(status, "find a GPU");
  return count;
}

}  // namespace

std::vector<Gpu> list_devices() {
  std::vector<Gpu> gpus(device_count());
  for (int device = 0; Gpu & gpu : gpus) gpu = describe_device(device++);
  return gpus;
}

Gpu describe_device(int device) {
  if (const int count = device_count(); device < 0 || device >= count) {
    throw DeviceError(
        fmt::format("there is no cuda:{}; this machine has {} GPU(s), counted from 0", device, count));
  }
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "read a GPU's properties");
  return {device, properties.name, properties.major, properties.minor, properties.totalGlobalMem};
}

void select_device(int device) { check(cudaSetDevice(device), "select a GPU"); }

DeviceScope::DeviceScope(int device) : device_(device), previous_(current_device()) {
  if (device_ != previous_) select_device(device_);
}

DeviceScope::~DeviceScope() {
  if (device_ != previous_) static_cast<void>(cudaSetDevice(previous_));
}

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "find the current GPU");
  return device;
}

void* current_context() {
  struct DriverApi {
    Library library{"cuda", 1, ""};
    FM_LIBRARY_FUNCTION(cuCtxGetCurrent);
  };
  CUcontext context = nullptr;
  if (loaded<DriverApi>().cuCtxGetCurrent(&context) != CUDA_SUCCESS || context == nullptr)
    throw DeviceError("cannot find the GPU's context");
  return context;
}

bool has_memory_pools(int device) {
  int supported = 0;
  check(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, device),
        "ask about memory pools");
  return supported != 0;
}

std::size_t free_memory() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "ask about free memory");
  return free;
}

void synchronise_device(int device) {
  const DeviceScope scope(device);
  check(cudaDeviceSynchronize(), "finish the GPU's work");
}

void use_blocking_sync(int device) {
  const DeviceScope scope(device);
  check(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync), "set how to wait for the GPU");
}

bool can_access_peer(int device, int peer) {
  if (device == peer) return true;
  int possible = 0;
  check(cudaDeviceCanAccessPeer(&possible, device, peer), "ask about peer access");
  return possible != 0;
}

bool enable_peer_access(int device, int peer) {
  if (device == peer) return true;
  if (!can_access_peer(device, peer)) return false;
  const DeviceScope scope(device);
  const cudaError_t status = cudaDeviceEnablePeerAccess(peer, 0);
  if (status == cudaErrorPeerAccessAlreadyEnabled) {
    static_cast<void>(cudaGetLastError());
  } else {
    check(status, "enable peer access");
  }
  return true;
}

}  // namespace facemill::cuda
