// Element types, and reading or writing any of them as float.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "core/portable.h"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

namespace facemill {

/// Element counts and offsets. 64 bits, since a batch of activations passes 2^31 elements.
using Index = std::int64_t;

enum class DataType : std::uint8_t { u8, u16, f16, f32 };

FM_HOST_DEVICE constexpr int size_of(DataType type) {
  return type == DataType::u8 ? 1 : type == DataType::f32 ? 4 : 2;
}

FM_HOST_DEVICE constexpr Index ceil_div(Index value, Index divisor) {
  return (value + divisor - 1) / divisor;
}
FM_HOST_DEVICE constexpr Index round_up(Index value, Index step) { return ceil_div(value, step) * step; }

/// Widens the bits of an IEEE half.
FM_HOST_DEVICE inline float half_to_float(std::uint16_t bits) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(bits));
#else
  const std::uint32_t magnitude = bits & 0x7fffU;
  // Moving the fields into place leaves the exponent's bias wrong by 112, subnormals included.
  const float value = magnitude >= 0x7c00U ? std::bit_cast<float>(magnitude << 13U | 0x7f800000U)
                                           : std::bit_cast<float>(magnitude << 13U) * 0x1p112F;
  return (bits & 0x8000U) != 0 ? -value : value;
#endif
}

/// The bits of the nearest IEEE half, ties to even.
FM_HOST_DEVICE inline std::uint16_t float_to_half(float value) {
#ifdef __CUDA_ARCH__
  return __half_as_ushort(__float2half_rn(value));
#else
  const std::uint32_t sign = std::bit_cast<std::uint32_t>(value) >> 16U & 0x8000U;
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) return static_cast<std::uint16_t>(sign | 0x7e00U);
  if (magnitude >= 65520.F) return static_cast<std::uint16_t>(sign | 0x7c00U);
  // Floats from 0.5 to 1 are 2^-24 apart, like subnormal halves, so the sum does the rounding.
  if (magnitude < 0x1p-14F) {
    return static_cast<std::uint16_t>(sign | (std::bit_cast<std::uint32_t>(magnitude + 0.5F) & 0x7ffU));
  }
  const std::uint32_t bits = std::bit_cast<std::uint32_t>(magnitude) - (112U << 23U);
  return static_cast<std::uint16_t>(sign | (bits + 0xfffU + (bits >> 13U & 1U)) >> 13U);
#endif
}

FM_HOST_DEVICE inline float load_element(const void* data, DataType type, Index i) {
  if (type == DataType::f32) return static_cast<const float*>(data)[i];
  if (type == DataType::u8) return static_cast<const std::uint8_t*>(data)[i];
  const std::uint16_t bits = static_cast<const std::uint16_t*>(data)[i];
  return type == DataType::f16 ? half_to_float(bits) : static_cast<float>(bits);
}

/// Integer types round to nearest and saturate; NaN becomes 0.
FM_HOST_DEVICE inline void store_element(void* data, DataType type, Index i, float value) {
  const float rounded = value > 0 ? value + 0.5F : 0.F;
  if (type == DataType::f32) {
    static_cast<float*>(data)[i] = value;
  } else if (type == DataType::f16) {
    static_cast<std::uint16_t*>(data)[i] = float_to_half(value);
  } else if (type == DataType::u8) {
    static_cast<std::uint8_t*>(data)[i] = static_cast<std::uint8_t>(rounded < 255.F ? rounded : 255.F);
  } else {
    static_cast<std::uint16_t*>(data)[i] = static_cast<std::uint16_t>(rounded < 65535.F ? rounded : 65535.F);
  }
}

}  // namespace facemill
