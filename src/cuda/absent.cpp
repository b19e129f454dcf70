// Stands in for the libraries whose headers were missing at build time.
#include "core/error.h"
#include "cuda/convolution.h"
#include "cuda/cublas.h"

namespace facemill::cuda {

#ifndef FACEMILL_CUBLAS_FOLDER
bool cublas_is_installed() { return false; }
std::unique_ptr<Cublas> open_cublas(StreamRef /*stream*/, bool /*allow_tf32*/) {
  throw DeviceError("this facemill was built without cuBLAS");
}
#endif

#ifndef FACEMILL_CUDNN_FOLDER
bool cudnn_is_installed() { return false; }
std::unique_ptr<Cudnn> open_cudnn(Context& /*context*/) {
  throw DeviceError("this facemill was built without cuDNN");
}
#endif

}  // namespace facemill::cuda
