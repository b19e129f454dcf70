#include "engine/devices/devices.h"

#include <cstdlib>

#include "core/error.h"

#ifdef FACEMILL_WITH_CUDA
#include "engine/gpu/open.h"
#endif

namespace facemill::devices {

#ifdef FACEMILL_WITH_CUDA

cuda::Inventory list_gpus() { return gpu::inventory(); }

cuda::Trial try_gpu(int index) { return gpu::try_out(index); }

std::unique_ptr<Backend> open_gpu(const cuda::Options& options) { return gpu::open_backend(options); }

#else

cuda::Inventory list_gpus() { return {.why_none = "this facemill was built without CUDA"}; }

cuda::Trial try_gpu(int /*index*/) { return {cuda::Trial::Outcome::cannot_open, list_gpus().why_none}; }

std::unique_ptr<Backend> open_gpu(const cuda::Options& /*options*/) {
  throw DeviceError(list_gpus().why_none);
}

#endif

}  // namespace facemill::devices
