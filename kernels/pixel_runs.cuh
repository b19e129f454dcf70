// What the resampling kernels share: a thread makes a run of four pixels, so that it can store whole words.
#pragma once

#include "kernels/quads.cuh"
#include "kernels/resample.h"

namespace facemill::kernels {

inline constexpr int run_pixels = 4;

/// Red, green and blue from 0 to 255, which may overshoot.
using PixelRun = float[run_pixels][3];

inline bool is_upright_and_opaque(const ops::Warp& warp) {
  const Affine& map = warp.to_source;
  return warp.source.format.type == DataType::u8 && !warp.source.format.has_alpha() && warp.fill[3] == 1 &&
         warp.border != ops::Border::mirror && map.b == 0 && map.d == 0 && map.a > 0 && map.e > 0 &&
         std::fabs(map.c) < 1e6F && std::fabs(map.f) < 1e6F;
}

/// Whether every run of the target is three plain channels on a word's boundary.
inline bool stores_whole_words(const ops::Warp& warp) {
  const Pixels& target = warp.target;
  const bool plain = warp.normalise ? warp.normalisation.order != ops::Normalisation::Order::grey
                                    : target.format.type == DataType::u8;
  return plain && warp.to_srgb.entries == nullptr && target.format.channels == 3 &&
         target.size.width % run_pixels == 0 && reinterpret_cast<std::uintptr_t>(target.data) % 16 == 0;
}

/// The four bytes at any address. Words that begin at or after `end` are not read.
__device__ inline unsigned load_unaligned(const std::uint8_t* address, const std::uint8_t* end) {
  const unsigned skew = reinterpret_cast<std::uintptr_t>(address) % 4;
  const auto* const word = reinterpret_cast<const unsigned*>(address - skew);
  const bool straddles = skew != 0 && reinterpret_cast<const std::uint8_t*>(word + 1) < end;
  return __funnelshift_r(__ldg(word), straddles ? __ldg(word + 1) : 0, 8 * skew);
}

__device__ inline void store_four(const Pixels& target, Index first, float4 values) {
  if (target.format.type == DataType::f32) {
    *reinterpret_cast<float4*>(static_cast<float*>(target.data) + first) = values;
  } else if (target.format.type == DataType::f16) {
    *reinterpret_cast<Quad*>(static_cast<Half*>(target.data) + first) = narrow(values);
  } else {
    // Adding 2^23 leaves the rounded-down whole number in the lowest byte.
    const auto byte = [](float value) { return __float_as_uint(__fadd_rd(value + 0.5F, 0x1p23F)); };
    *reinterpret_cast<unsigned*>(static_cast<std::uint8_t*>(target.data) + first) =
        __byte_perm(__byte_perm(byte(values.x), byte(values.y), 0x40),
                    __byte_perm(byte(values.z), byte(values.w), 0x40), 0x5410);
  }
}

/// Requires `stores_whole_words`.
__device__ inline void store_words(const ops::Warp& warp, int x, int y, const PixelRun& run) {
  const Pixels target = warp.target;
  const bool reversed = warp.normalise && warp.normalisation.order == ops::Normalisation::Order::bgr;
  float values[run_pixels][3];
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    const float scale = warp.normalise ? warp.normalisation.scale[c] : 255.F;
    const float offset = warp.normalise ? warp.normalisation.offset[c] : 0.F;
#pragma unroll
    for (int i = 0; i < run_pixels; ++i) {
      values[i][c] = __saturatef((reversed ? run[i][2 - c] : run[i][c]) * (1.F / 255)) * scale + offset;
    }
  }
  const Index pixel = Index{y} * target.size.width + x;
  const bool planar = warp.normalise && warp.normalisation.planar;
#pragma unroll
  for (int k = 0; k < 3; ++k) {
    const auto interleaved = [&](int i) { return values[(4 * k + i) / 3][(4 * k + i) % 3]; };
    if (planar) {
      store_four(target, k * target.size.area() + pixel,
                 {values[0][k], values[1][k], values[2][k], values[3][k]});
    } else {
      store_four(target, 3 * pixel + 4 * k, {interleaved(0), interleaved(1), interleaved(2), interleaved(3)});
    }
  }
}

/// Stores the run that starts at (x, y), as far as the target reaches.
template <bool WholeWords>
__device__ void store_run(const ops::Warp& warp, int x, int y, const PixelRun& run) {
  if constexpr (WholeWords) {
    store_words(warp, x, y, run);
  } else {
#pragma unroll
    for (int i = 0; i < run_pixels; ++i) {
      if (x + i < warp.target.size.width)
        warp.store(x + i, y, {run[i][0] / 255, run[i][1] / 255, run[i][2] / 255, 1});
    }
  }
}

}  // namespace facemill::kernels
