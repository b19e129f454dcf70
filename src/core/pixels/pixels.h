// Views of pixels and colour tables: plain data that jobs carry to any back end.
#pragma once

#include <cstddef>

#include "core/geometry.h"

namespace facemill {

struct PixelFormat {
  int channels = 3;  ///< Grey, grey and alpha, RGB or RGBA. Alpha is not premultiplied.
  DataType type = DataType::u8;

  FM_HOST_DEVICE bool has_alpha() const { return channels == 2 || channels == 4; }
  FM_HOST_DEVICE int colour_channels() const { return channels < 3 ? 1 : 3; }
  FM_HOST_DEVICE int bytes() const { return channels * size_of(type); }
  /// The value of white and of full opacity.
  FM_HOST_DEVICE float full_scale() const {
    return type == DataType::u8 ? 255.F : type == DataType::u16 ? 65535.F : 1.F;
  }
  bool operator==(const PixelFormat&) const = default;
};

/// Interleaved pixels, top row first, with no gap between rows. Owns nothing.
struct Pixels {
  void* data = nullptr;
  Size size;
  PixelFormat format;

  FM_HOST_DEVICE std::size_t row_bytes() const {
    return static_cast<std::size_t>(size.width) * format.bytes();
  }
  FM_HOST_DEVICE std::size_t bytes() const { return row_bytes() * size.height; }
  /// The element index of a pixel's first channel.
  FM_HOST_DEVICE Index index(int x, int y) const { return (Index{y} * size.width + x) * format.channels; }
  template <class T = std::uint8_t>
  FM_HOST_DEVICE T* row(int y) const {
    return static_cast<T*>(data) + index(0, y);
  }
  /// Values are in the type's own range, 0 to `format.full_scale()`.
  FM_HOST_DEVICE float load(int x, int y, int channel) const {
    return load_element(data, format.type, index(x, y) + channel);
  }
  FM_HOST_DEVICE void store(int x, int y, int channel, float value) const {
    store_element(data, format.type, index(x, y) + channel, value);
  }
};

/// Takes a picture's own RGB to sRGB. Without entries, the picture is sRGB already.
struct ColourTable {
  /// side^3 RGB triples, the source's red varying slowest. 0 to 1 spans sRGB; values beyond it are kept, so
  /// that clipping can follow interpolation.
  const float* entries = nullptr;
  int side = 0;
};

}  // namespace facemill
