// Writing image files into memory.
#pragma once

#include "codec/image/format.h"
#include "codec/image/metadata.h"
#include "core/pixels/pixels.h"

namespace facemill::image {

struct EncodeOptions {
  Format format = Format::png;  ///< One that `written_as` gives.
  int quality = 95;             ///< 1 to 100, for JPEG and WebP.
  /// If not 0, the highest quality up to `quality` that fits is used.
  std::size_t max_bytes = 0;
  Keep keep;
};

bool holds_alpha(Format format);

/// Encodes upright u8 or u16 pixels in host memory. Where the format lacks them, alpha is flattened onto
/// white and 16 bits are scaled to 8; where it cannot hold the profile, the colours are converted to sRGB.
/// Throws InputError: `max_bytes` if no quality fits, `too_large` if the format cannot hold the size.
Bytes encode(const Pixels& pixels, const Metadata& metadata, const EncodeOptions& options);

}  // namespace facemill::image
