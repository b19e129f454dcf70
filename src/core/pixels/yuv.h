// The samples of a video frame: plain data that jobs carry to any back end.
#pragma once

#include <array>
#include <memory>

#include "core/pixels/pixels.h"

namespace facemill {

struct YuvFormat {
  int depth = 8;    ///< Bits. More than 8 lie in the low end of a u16.
  int x_shift = 1;  ///< Chroma has one sample for 2^x_shift by 2^y_shift pixels, at their centre.
  int y_shift = 1;
  float red = 0.299F;  ///< The shares of red and blue in luma.
  float blue = 0.114F;
  bool full_range = false;

  FM_HOST_DEVICE DataType type() const { return depth > 8 ? DataType::u16 : DataType::u8; }
  FM_HOST_DEVICE float level(int of_256) const { return static_cast<float>(of_256 * (1 << depth) >> 8); }
  FM_HOST_DEVICE float black() const { return full_range ? 0 : level(16); }
  FM_HOST_DEVICE float neutral() const { return level(128); }
  FM_HOST_DEVICE float luma_span() const { return full_range ? level(256) - 1 : level(219); }
  FM_HOST_DEVICE float chroma_span() const { return full_range ? level(256) - 1 : level(224); }
};

/// Owns nothing.
struct Yuv {
  Size size;
  YuvFormat format;
  std::array<Pixels, 3> planes;  ///< Y, Cb and Cr. Their rows may be longer than `size_of` says.

  FM_HOST_DEVICE Size size_of(int plane) const {
    if (plane == 0) return size;
    return {((size.width - 1) >> format.x_shift) + 1, ((size.height - 1) >> format.y_shift) + 1};
  }
};

/// Copies share the samples, and keep them alive.
struct Samples {
  enum class Place : std::uint8_t {
    host,
    card,
    /// On the card, in one of a decoder's few surfaces. There the second plane has both chroma channels, and
    /// a u16 has its bits at the high end.
    decoder,
  };

  Yuv yuv;
  std::shared_ptr<void> owner;
  Place place = Place::host;
};

}  // namespace facemill
