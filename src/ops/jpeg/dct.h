// Jobs between a component's samples and its quantised coefficients. The arithmetic is in integers, with the
// weights and roundings of libjpeg's default method, so the results are the same to the bit.
#pragma once

#include "ops/jpeg/words.h"

namespace facemill::ops {

namespace dct {

constexpr int side = jpeg_block_side;
using Line = std::array<int, side>;
using Square = std::array<int, jpeg_block_values>;

/// A weight is the square root of 2 times a cosine, with this many bits of fraction.
constexpr int weight_bits = 13;
/// The first of the two passes keeps this many bits of fraction.
constexpr int kept_bits = 2;
/// Two passes scale by 8, as a shift.
constexpr int gain_bits = 3;
constexpr int mid_grey = 128;

/// The odd frequencies' part, which is the same in both directions. Weights of one angle differ in their last
/// digit, because Loeffler, Ligtenberg and Moschytz's factoring makes each a sum of rounded factors.
FM_HOST_DEVICE inline std::array<int, 4> odd_part(int a, int b, int c, int d) {
  return {11363 * a + 9633 * b + 6437 * c + 2260 * d, 9633 * a - 2259 * b - 11362 * c - 6436 * d,
          6437 * a - 11362 * b + 2261 * c + 9633 * d, 2260 * a - 6436 * b + 9633 * c - 11363 * d};
}

/// The part of frequencies 2 and 6, likewise.
FM_HOST_DEVICE inline std::array<int, 2> even_part(int a, int b) {
  return {10703 * a + 4433 * b, 4433 * a - 10704 * b};
}

FM_HOST_DEVICE inline Line forward(const Line& x) {
  const int outer = x[0] + x[7] + x[3] + x[4];
  const int inner = x[1] + x[6] + x[2] + x[5];
  const auto even = even_part(x[0] + x[7] - x[3] - x[4], x[1] + x[6] - x[2] - x[5]);
  const auto odd = odd_part(x[0] - x[7], x[1] - x[6], x[2] - x[5], x[3] - x[4]);
  return {(outer + inner) << weight_bits, odd[0], even[0], odd[1],
          (outer - inner) << weight_bits, odd[2], even[1], odd[3]};
}

FM_HOST_DEVICE inline Line inverse(const Line& x) {
  const int outer = (x[0] + x[4]) << weight_bits;
  const int inner = (x[0] - x[4]) << weight_bits;
  const auto even = even_part(x[2], x[6]);
  const auto odd = odd_part(x[1], x[3], x[5], x[7]);
  return {outer + even[0] + odd[0], inner + even[1] + odd[1], inner - even[1] + odd[2],
          outer - even[0] + odd[3], outer - even[0] - odd[3], inner - even[1] - odd[2],
          inner + even[1] - odd[1], outer + even[0] - odd[0]};
}

/// The sums of `inverse`'s results in `Count` groups of neighbours, and then zeros. Frequencies that cancel
/// within a group drop out, and each weight is rounded as a whole.
template <int Count>
FM_HOST_DEVICE inline Line summed_inverse(const Line& x) {
  if constexpr (Count == 2) {
    const int mean = x[0] << (weight_bits + 2);
    const int odd = 29692 * x[1] - 10426 * x[3] + 6967 * x[5] - 5906 * x[7];
    return {mean + odd, mean - odd};
  } else {
    const int mean = x[0] << (weight_bits + 1);
    const int even = 15137 * x[2] - 6270 * x[6];
    const int outer = 20995 * x[1] + 7373 * x[3] - 4926 * x[5] - 4176 * x[7];
    const int inner = 8697 * x[1] - 17799 * x[3] + 11893 * x[5] - 1730 * x[7];
    return {mean + even + outer, mean - even + inner, mean - even - inner, mean + even - outer};
  }
}

enum class Along : bool { rows, columns };

/// Transforms each line of a block, and rounds `shift` bits away.
template <Line (*Transform)(const Line&)>
FM_HOST_DEVICE inline void pass(Square& block, Along along, int shift) {
  const int step = along == Along::rows ? 1 : side;
  FM_UNROLL
  for (int n = 0; n < side; ++n) {
    const int first = n * side / step;
    Line line;
    FM_UNROLL
    for (int i = 0; i < side; ++i) line[i] = block[first + i * step];
    line = Transform(line);
    FM_UNROLL
    for (int i = 0; i < side; ++i) block[first + i * step] = (line[i] + (1 << (shift - 1))) >> shift;
  }
}

}  // namespace dct

/// One component of a picture, as samples that fill whole MCUs, and as blocks among the other components'.
struct JpegComponent {
  std::uint8_t* samples = nullptr;
  JpegBlock* blocks = nullptr;  ///< The component's first.
  Size mcus;
  Size sampling;  ///< Its blocks across and down an MCU: 1 or 2 each.
  int blocks_per_mcu = 0;

  /// In blocks.
  FM_HOST_DEVICE Extent extent() const {
    return {Index{mcus.width} * sampling.width, Index{mcus.height} * sampling.height};
  }
  FM_HOST_DEVICE Index mcu_at(Index x, Index y) const {
    return (y >> (sampling.height - 1)) * mcus.width + (x >> (sampling.width - 1));
  }
  FM_HOST_DEVICE JpegBlock& block_at(Index x, Index y) const {
    return blocks[mcu_at(x, y) * blocks_per_mcu + (y & (sampling.height - 1)) * sampling.width +
                  (x & (sampling.width - 1))];
  }
  FM_HOST_DEVICE Index row_bytes() const { return extent().width * dct::side; }
  FM_HOST_DEVICE std::uint8_t* samples_at(Index x, Index y) const {
    return samples + (y * row_bytes() + x) * dct::side;
  }
};

/// Puts the coefficients in rows, lifted to mid-grey. Returns false if they are beyond what samples can give.
FM_HOST_DEVICE inline bool dequantise(dct::Square& block, const JpegBlock& coded,
                                      const QuantisationSteps& steps) {
  // A block of 8-bit samples has a norm of at most 1,024. Near twice that, libjpeg-turbo's 16-bit sums can
  // overflow, and only it can say what they give.
  constexpr Index largest_norm = 2000;
  constexpr auto order = zigzag_order();
  Index energy = 0;
  FM_UNROLL
  for (int first = 0; first < jpeg_block_values; first += JpegBlock::group) {
    const auto values = Words<4>::load(&coded.values[first]);
    const auto factors = Words<2>::load(&steps[first]);
    FM_UNROLL
    for (int i = 0; i < JpegBlock::group; ++i) {
      const int value = block[order[first + i]] = values.half(i) * factors.byte(i);
      energy += Index{value} * value;
    }
  }
  // Lifting the DC value lifts every sample, with no rounding.
  block[0] += dct::mid_grey << dct::gain_bits;
  return energy <= largest_norm * largest_norm;
}

/// Makes samples of coefficients, a block a call.
struct InverseDct {
  JpegComponent component;
  Suspicion* suspicion = nullptr;
  alignas(16) QuantisationSteps steps{};

  FM_HOST_DEVICE Extent extent() const { return component.extent(); }
  FM_HOST_DEVICE void operator()(Index x, Index y) const {
    dct::Square block;
    if (!dequantise(block, component.block_at(x, y), steps)) return suspicion->raise();
    dct::pass<dct::inverse>(block, dct::Along::columns, dct::weight_bits - dct::kept_bits);
    dct::pass<dct::inverse>(block, dct::Along::rows, dct::weight_bits + dct::kept_bits + dct::gain_bits);

    std::uint8_t* const samples = component.samples_at(x, y);
    FM_UNROLL
    for (int row = 0; row < dct::side; ++row) {
      const int* const line = &block[row * dct::side];
      Words<2>{{clamped_bytes(line), clamped_bytes(line + 4)}}.store(samples + row * component.row_bytes());
    }
  }
};

/// Makes `Side` x `Side` samples of each block, which are the means of those that it stands for. The rows
/// have `pitch` bytes, and `component.samples` is the first.
template <int Side>
struct ReducedDct {
  JpegComponent component;
  Index pitch = 0;
  Suspicion* suspicion = nullptr;
  alignas(16) QuantisationSteps steps{};

  FM_HOST_DEVICE Extent extent() const { return component.extent(); }
  FM_HOST_DEVICE void operator()(Index x, Index y) const {
    constexpr int sum_bits = Side == 4 ? 1 : 2;
    dct::Square block;
    if (!dequantise(block, component.block_at(x, y), steps)) return suspicion->raise();
    dct::pass<dct::summed_inverse<Side>>(block, dct::Along::columns,
                                         dct::weight_bits - dct::kept_bits + sum_bits);
    dct::pass<dct::summed_inverse<Side>>(block, dct::Along::rows,
                                         dct::weight_bits + dct::kept_bits + dct::gain_bits + sum_bits);

    std::uint8_t* const samples = component.samples + (y * pitch + x) * Side;
    FM_UNROLL
    for (int row = 0; row < Side; ++row) {
      const Words<1> bytes{{clamped_bytes(&block[row * dct::side])}};
      if constexpr (Side == 4) {
        bytes.store(samples + row * pitch);
      } else {
        samples[row * pitch] = static_cast<std::uint8_t>(bytes.byte(0));
        samples[row * pitch + 1] = static_cast<std::uint8_t>(bytes.byte(1));
      }
    }
  }
};

/// Makes coefficients of samples, a block a call.
struct ForwardDct {
  JpegComponent component;
  const std::uint8_t* marks = nullptr;  ///< If given, MCUs whose byte is 0 stay as they are.
  alignas(16) QuantisationSteps steps{};
  std::array<std::uint32_t, jpeg_block_values> reciprocals{};

  /// Requires steps above 0.
  static ForwardDct of(const JpegComponent& component, const QuantisationSteps& steps,
                       const std::uint8_t* marks) {
    ForwardDct job{component, marks, steps};
    // Rounded up to 32 bits, a reciprocal divides any 16-bit number exactly.
    for (int i = 0; i < jpeg_block_values; ++i)
      job.reciprocals[i] = 0xffff'ffffU / (std::uint32_t{steps[i]} << dct::gain_bits) + 1;
    return job;
  }

  FM_HOST_DEVICE Extent extent() const { return component.extent(); }
  FM_HOST_DEVICE void operator()(Index x, Index y) const {
    if (marks != nullptr && marks[component.mcu_at(x, y)] == 0) return;
    dct::Square block;
    FM_UNROLL
    for (int row = 0; row < dct::side; ++row) {
      const auto samples = Words<2>::load(component.samples_at(x, y) + row * component.row_bytes());
      FM_UNROLL
      for (int i = 0; i < dct::side; ++i) block[row * dct::side + i] = samples.byte(i) - dct::mid_grey;
    }
    dct::pass<dct::forward>(block, dct::Along::rows, dct::weight_bits - dct::kept_bits);
    dct::pass<dct::forward>(block, dct::Along::columns, dct::weight_bits + dct::kept_bits);

    constexpr auto order = zigzag_order();
    JpegBlock& coded = component.block_at(x, y);
    FM_UNROLL
    for (int first = 0; first < jpeg_block_values; first += JpegBlock::group) {
      Words<4> values;
      FM_UNROLL
      for (int i = 0; i < JpegBlock::group; ++i)
        values.set_half(i, quantised(block[order[first + i]], first + i));
      values.store(&coded.values[first]);
    }
  }

  /// Rounds halves away from zero.
  FM_HOST_DEVICE int quantised(int value, int place) const {
    const auto raised = static_cast<std::uint32_t>(std::abs(value) + (steps[place] << (dct::gain_bits - 1)));
    const auto magnitude = static_cast<int>(std::uint64_t{raised} * reciprocals[place] >> 32U);
    return value < 0 ? -magnitude : magnitude;
  }
};

}  // namespace facemill::ops
