#include "devices/devices.h"

#include "core/error.h"

#ifdef FACEMILL_WITH_CUDA
#include "gpu/open.h"
#endif

namespace facemill::devices {

#ifdef FACEMILL_WITH_CUDA

cuda::Inventory list_gpus() { return gpu::inventory(); }

std::unique_ptr<Backend> open_gpu(const cuda::Options& options) { return gpu::open_backend(options); }

#else

cuda::Inventory list_gpus() { return {.why_none = "this facemill was built without CUDA"}; }

std::unique_ptr<Backend> open_gpu(const cuda::Options& /*options*/) {
  throw DeviceError(list_gpus().why_none);
}

#endif

}  // namespace facemill::devices
