// Pixels with an owner. Copies share the pixels, and keep them alive.
#pragma once

#include <memory>

#include "core/pixels/pixels.h"

namespace facemill {

/// A shared block of a back end's memory, aligned to at least 64 bytes.
using Buffer = std::shared_ptr<void>;

/// Uninitialised host memory, aligned to 64 bytes.
std::shared_ptr<void> allocate_host(std::size_t bytes);

/// Pixels in host memory.
struct Image {
  Pixels pixels;
  std::shared_ptr<void> owner;

  /// The pixels are uninitialised.
  static Image allocate(Size size, PixelFormat format);
};

/// Pixels in a back end's memory, which only jobs may read or write.
struct Picture {
  Pixels pixels;
  Buffer owner;
  ColourTable to_srgb;
  Buffer table_owner;
};

}  // namespace facemill
