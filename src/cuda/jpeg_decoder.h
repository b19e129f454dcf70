// JPEG decoding on the GPU's own engines, or on its CUDA cores where it has none.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/bytes.h"
#include "core/pixels.h"
#include "cuda/stream.h"

namespace facemill::cuda {

struct JpegTask {
  ByteView file;
  Pixels target;  ///< Device memory for u8 grey or RGB, of the file's own size.
};

/// One for each device, for any number of threads: the engines are fastest when fed from one at a time.
class JpegDecoder {
 public:
  enum class Engines : bool { hardware_if_present, cuda_cores };

  virtual ~JpegDecoder() = default;

  /// Says of each task whether it was decoded. Waits for `stream`, on which the targets were allocated,
  /// before it starts, and for the pixels before it returns. The engines notice no damage inside a file's
  /// scan.
  virtual std::vector<bool> decode(std::span<const JpegTask> tasks, StreamRef stream) = 0;
};

bool nvjpeg_is_installed();
/// For the current device. Throws DeviceError.
std::unique_ptr<JpegDecoder> open_nvjpeg(JpegDecoder::Engines engines);

}  // namespace facemill::cuda
