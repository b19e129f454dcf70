// The GPUs of this machine, and which of them a thread is talking to.
#pragma once

#include <vector>

#include "cuda/options.h"

namespace facemill::cuda {

/// Throws DeviceError, with the cause, if there is no driver or no GPU.
std::vector<Gpu> list_devices();
Gpu describe_device(int device);

/// Makes a device the calling thread's current one. Selecting a device opens it, which takes memory there; so
/// a thread that works for one device selects it for good, and never goes back to the default, cuda:0.
void select_device(int device);

/// Makes a device the calling thread's current one until the end of the scope.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int device_;
  int previous_;
};

int current_device();
/// The driver's handle for the current device.
void* current_context();

bool has_memory_pools(int device);

/// In bytes, on the current device.
std::size_t free_memory();

/// Waits for everything queued on the device, on every stream.
void synchronise_device(int device);

/// Makes threads that wait for the device sleep instead of spin, which leaves their cores to the encoders.
void use_blocking_sync(int device);

bool can_access_peer(int device, int peer);

/// Lets kernels on `device` address the memory of `peer`. Returns false if the hardware cannot.
bool enable_peer_access(int device, int peer);

}  // namespace facemill::cuda
