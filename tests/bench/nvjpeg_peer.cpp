#include "nvjpeg_peer.h"

#include "core/error.h"

#ifdef FACEMILL_NVJPEG_FOLDER

#include <fmt/format.h>
#include <nvjpeg.h>

#include "codec/image/decode.h"
#include "cuda/buffer.h"
#include "cuda/library.h"

namespace facemill::bench {
namespace {

struct NvjpegApi {
  cuda::Library library{"nvjpeg", NVJPEG_VER_MAJOR, FACEMILL_NVJPEG_FOLDER};

  FM_LIBRARY_FUNCTION(nvjpegCreateEx);
  FM_LIBRARY_FUNCTION(nvjpegJpegStateCreate);
  FM_LIBRARY_FUNCTION(nvjpegJpegStateDestroy);
  FM_LIBRARY_FUNCTION(nvjpegDecodeBatchedInitialize);
  FM_LIBRARY_FUNCTION(nvjpegDecodeBatched);
};

const NvjpegApi& nvjpeg() { return cuda::loaded<NvjpegApi>(); }

void check_nvjpeg(nvjpegStatus_t status) {
  if (status != NVJPEG_STATUS_SUCCESS)
    throw DeviceError(fmt::format("nvJPEG failed with status {}", static_cast<int>(status)));
}

/// It smooths chroma, as libjpeg-turbo and facemill do.
nvjpegHandle_t open_nvjpeg() {
  nvjpegHandle_t handle = nullptr;
  const auto open = [&](nvjpegBackend_t backend) {
    return nvjpeg().nvjpegCreateEx(backend, nullptr, nullptr, NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION,
                                   &handle);
  };
  if (open(NVJPEG_BACKEND_HARDWARE) != NVJPEG_STATUS_SUCCESS) check_nvjpeg(open(NVJPEG_BACKEND_GPU_HYBRID));
  return handle;
}

class NvjpegBatch {
 public:
  NvjpegBatch(nvjpegHandle_t handle, const std::vector<Bytes>& files, std::size_t first, std::size_t count)
      : handle_(handle) {
    for (std::size_t i = first; i < first + count; ++i) {
      const Bytes& file = files[i % files.size()];
      const Pixels target{.size = image::probe(file).stored_size};
      files_.push_back(file.data());
      lengths_.push_back(file.size());
      targets_.push_back({.channel = {buffers_.emplace_back(target.bytes()).data().as<std::uint8_t>().get()},
                          .pitch = {target.row_bytes()}});
    }
    nvjpegJpegState_t state = nullptr;
    check_nvjpeg(nvjpeg().nvjpegJpegStateCreate(handle, &state));
    state_.reset(state, nvjpeg().nvjpegJpegStateDestroy);
    check_nvjpeg(nvjpeg().nvjpegDecodeBatchedInitialize(handle, state, static_cast<int>(count), 1,
                                                        NVJPEG_OUTPUT_RGBI));
  }

  Index decode() {
    check_nvjpeg(nvjpeg().nvjpegDecodeBatched(handle_, state_.get(), files_.data(), lengths_.data(),
                                              targets_.data(), stream_.get()));
    stream_.wait();
    return std::ssize(files_);
  }

 private:
  nvjpegHandle_t handle_;
  cuda::Stream stream_;
  std::shared_ptr<nvjpegJpegState> state_;
  std::vector<const unsigned char*> files_;
  std::vector<std::size_t> lengths_;
  std::vector<cuda::SharedBuffer> buffers_;
  std::vector<nvjpegImage_t> targets_;
};

}  // namespace

std::vector<std::function<Index()>> nvjpeg_decoders(const std::vector<Bytes>& files, std::size_t batch,
                                                    int threads) {
  static auto* const handle = open_nvjpeg();
  std::vector<std::function<Index()>> decoders;
  for (int thread = 0; thread < threads; ++thread) {
    decoders.emplace_back([own = std::make_shared<NvjpegBatch>(handle, files, thread * batch, batch)] {
      return own->decode();
    });
  }
  return decoders;
}

}  // namespace facemill::bench

#else

std::vector<std::function<facemill::Index()>> facemill::bench::nvjpeg_decoders(
    const std::vector<Bytes>& /*files*/, std::size_t /*batch*/, int /*threads*/) {
  throw DeviceError("this benchmark was built without nvJPEG: see -Dnvjpeg_root");
}

#endif
