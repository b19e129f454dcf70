#pragma once

#include <cuda_runtime_api.h>

namespace facemill::cuda {

/// Throws OutOfDeviceMemory or DeviceError unless `status` is success. `action` completes "cannot ...".
void check(cudaError_t status, const char* action);

/// Call after each kernel launch, which reports failure no other way.
void check_launch(const char* kernel);

}  // namespace facemill::cuda
