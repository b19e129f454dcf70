// JPEGs on a GPU: decoded by its own engines or else its CUDA cores, and encoded by the cores.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/bytes.h"
#include "core/pixels/jpeg.h"
#include "core/pixels/pixels.h"
#include "cuda/stream.h"

namespace facemill::cuda {

struct JpegTask {
  ByteView file;
  Pixels target;  ///< Device memory for u8 grey or RGB, of the file's own size.
};

/// One for each device, for any number of threads.
class JpegCodec {
 public:
  enum class Decoders : std::uint8_t { engines_if_present, cores };

  virtual ~JpegCodec() = default;

  virtual bool has_engines() const = 0;

  /// Says of each task whether it was decoded. Waits for `stream`, on which the targets were allocated,
  /// before it starts, and for the pixels before it returns. Damage inside a file's scan may go unnoticed.
  virtual std::vector<bool> decode(std::span<const JpegTask> tasks, StreamRef stream) = 0;

  /// Waits for `stream` first. The files have no metadata, and are empty where nvJPEG refuses.
  virtual std::vector<Bytes> encode(std::span<const JpegRequest> requests, StreamRef stream) = 0;
};

bool nvjpeg_is_installed();
/// For the current device. At most `threads` host threads feed its CUDA cores, each with buffers for the
/// largest picture that it has met. Throws DeviceError.
std::unique_ptr<JpegCodec> open_nvjpeg(JpegCodec::Decoders decoders, int threads);

}  // namespace facemill::cuda
