// The JPEG jobs move bytes and coefficients as whole words, since a GPU pays for each access alike.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "core/pixels/jpeg_coding.h"
#include "core/portable.h"
#include "ops/job.h"

/// An array stays in a GPU's registers only if every loop over it is unrolled.
#ifdef __CUDA_ARCH__
#define FM_UNROLL _Pragma("unroll")
#else
#define FM_UNROLL
#endif

namespace facemill::ops {

/// Little-endian words that one instruction loads or stores.
template <int Count>
struct alignas(Count * sizeof(std::uint32_t)) Words {
  std::array<std::uint32_t, Count> word{};

  /// `from` is aligned to the size of the whole.
  FM_HOST_DEVICE static Words load(const void* from) {
#ifdef __CUDA_ARCH__
    return *static_cast<const Words*>(from);
#else
    Words words;
    std::memcpy(words.word.data(), from, sizeof words);
    return words;
#endif
  }
  FM_HOST_DEVICE void store(void* to) const {
#ifdef __CUDA_ARCH__
    *static_cast<Words*>(to) = *this;
#else
    std::memcpy(to, word.data(), sizeof word);
#endif
  }

  FM_HOST_DEVICE int byte(int i) const {
#ifdef __CUDA_ARCH__
    return static_cast<int>(__byte_perm(word[i / 4], 0, 0x4440 + i % 4));
#else
    return static_cast<int>(word[i / 4] >> (i % 4 * 8) & 0xffU);
#endif
  }
  FM_HOST_DEVICE int half(int i) const { return static_cast<std::int16_t>(word[i / 2] >> (i % 2 * 16)); }
  /// Both require that the place still holds 0.
  FM_HOST_DEVICE void set_byte(int i, int value) {
    word[i / 4] |= static_cast<std::uint32_t>(value) << (i % 4 * 8);
  }
  FM_HOST_DEVICE void set_half(int i, int value) {
    word[i / 2] |= (static_cast<std::uint32_t>(value) & 0xffffU) << (i % 2 * 16);
  }
};

/// A block's quantised coefficients, in zigzag order. A picture's blocks lie in the order of its scan.
struct alignas(16) JpegBlock {
  static constexpr int group = 8;  ///< So many values are loaded at once.

  std::array<std::int16_t, jpeg_block_values> values;
};

/// Sets bits of a word that other calls share.
FM_HOST_DEVICE inline void set_bits(std::uint32_t& word, std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  atomicOr(&word, bits);
#else
  std::atomic_ref<std::uint32_t>(word).fetch_or(bits, std::memory_order_relaxed);
#endif
}

/// Is raised for a file that is not plainly sound. The host's codec then has the last word on it.
struct Suspicion {
  std::uint32_t raised = 0;

  FM_HOST_DEVICE void raise() { set_bits(raised, 1); }
};

/// Four values, each clamped to 0 to 255, as the bytes of a word.
FM_HOST_DEVICE inline std::uint32_t clamped_bytes(const int* values) {
  std::uint32_t word = 0;
#ifdef __CUDA_ARCH__
  // One instruction clamps two values, and shifts them in from below.
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(values[3]), "r"(values[2]));
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(values[1]), "r"(values[0]));
#else
  for (int i = 3; i >= 0; --i) word = word << 8U | static_cast<std::uint32_t>(std::clamp(values[i], 0, 255));
#endif
  return word;
}

}  // namespace facemill::ops
