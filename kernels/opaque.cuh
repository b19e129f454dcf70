// What the kernels for warps of opaque 8-bit pictures share.
#pragma once

#include "kernels/quads.cuh"
#include "kernels/resample.h"

namespace facemill::kernels {

inline bool is_upright_and_opaque(const ops::Warp& warp) {
  const Affine& map = warp.to_source;
  return warp.source.size.area() > 0 && warp.source.format.type == DataType::u8 &&
         !warp.source.format.has_alpha() && warp.fill[3] == 1 && warp.border != ops::Border::mirror &&
         map.b == 0 && map.d == 0 && map.a > 0 && map.e > 0 && std::fabs(map.c) < 1e6F &&
         std::fabs(map.f) < 1e6F;
}

/// Whether PlainTarget can stand in for `Warp::store`.
inline bool has_plain_target(const ops::Warp& warp) {
  const bool plain = warp.normalise ? warp.normalisation.order != ops::Normalisation::Order::grey
                                    : warp.target.format.type == DataType::u8;
  return plain && warp.to_srgb.entries == nullptr && warp.target.format.channels == 3;
}

/// Three channels, each a linear function of one colour. A copy in registers, since the job itself would be
/// read again after every store.
struct PlainTarget {
  Pixels pixels;
  bool planar;
  bool reversed;
  float scale[3];
  float offset[3];

  __device__ explicit PlainTarget(const ops::Warp& warp)
      : pixels(warp.target),
        planar(warp.normalise && warp.normalisation.planar),
        reversed(warp.normalise && warp.normalisation.order == ops::Normalisation::Order::bgr) {
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      scale[c] = warp.normalise ? warp.normalisation.scale[c] : 255.F;
      offset[c] = warp.normalise ? warp.normalisation.offset[c] : 0.5F;
    }
  }

  /// `colour` is RGB from 0 to 1, and may overshoot. For a u8 target, pass the result to `low_byte`.
  __device__ float value(const float (&colour)[3], int channel) const {
    return __saturatef(reversed ? colour[2 - channel] : colour[channel]) * scale[channel] + offset[channel];
  }

  /// Adding 2^23 leaves the whole part in the lowest byte, faster than a conversion would.
  __device__ static unsigned low_byte(float value) { return __float_as_uint(__fadd_rd(value, 0x1p23F)); }
};

/// `Element` is the type of a plain target of an RGB source, or void for any other warp.
template <class Element>
__device__ void store_pixel(const ops::Warp& warp, const PlainTarget& target, int x, int y,
                            const float (&colour)[3]) {
  if constexpr (std::is_void_v<Element>) {
    warp.store(x, y, {colour[0], colour[1], colour[2], 1});
  } else {
    const int pixel = y * target.pixels.size.width + x;
    const int step = target.planar ? target.pixels.size.width * target.pixels.size.height : 1;
    Element* const first = static_cast<Element*>(target.pixels.data) + (target.planar ? pixel : 3 * pixel);
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      const float value = target.value(colour, c);
      if constexpr (sizeof(Element) == 1) {
        __stcg(first + c, static_cast<Element>(PlainTarget::low_byte(value)));
      } else {
        __stcg(first + c * step, static_cast<Element>(value));
      }
    }
  }
}

/// Words from any address. No aligned word that begins at or after `end` is read.
template <int Count>
__device__ void load_unaligned(unsigned (&words)[Count], const std::uint8_t* address,
                               const std::uint8_t* end) {
  const unsigned skew = reinterpret_cast<std::uintptr_t>(address) % 4;
  const auto* const first = reinterpret_cast<const unsigned*>(address - skew);
  const int room = static_cast<int>(min(end - address, std::ptrdiff_t{4 * Count}) + skew);
  unsigned aligned[Count + 1];
#pragma unroll
  for (int i = 0; i <= Count; ++i) aligned[i] = 4 * i < room ? __ldg(first + i) : 0;
#pragma unroll
  for (int i = 0; i < Count; ++i) words[i] = __funnelshift_r(aligned[i], aligned[i + 1], 8 * skew);
}

}  // namespace facemill::kernels
