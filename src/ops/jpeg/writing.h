// Jobs that code blocks as a scan, in parallel. Each MCU's bits are counted, and running sums say where it is
// written. The zeros that must follow FF bytes are put in afterwards, in the same two steps.
#pragma once

#include <bit>

#include "ops/jpeg/words.h"

namespace facemill::ops {

/// A number for each symbol of each of `HuffmanTables`.
template <class T>
using PerSymbol = std::array<std::array<T, 256>, std::tuple_size_v<HuffmanTables>>;

struct alignas(4) CodeWord {
  std::uint16_t code = 0;
  std::uint16_t bits = 0;
};

/// A picture's blocks, as the symbols that code them.
struct McuSymbols {
  /// Baseline JPEG has no symbols for larger values. Only a damaged file's blocks hold any.
  static constexpr int most_ac_bits = 10;
  static constexpr int most_dc_bits = 11;

  const JpegBlock* blocks = nullptr;
  JpegFrame frame;
  Suspicion* suspicion = nullptr;

  FM_HOST_DEVICE Extent extent() const { return {frame.mcus().area()}; }

  /// Calls `take(table, symbol, value)` for each in turn. A value has as many bits as its symbol's low half
  /// says.
  template <class Take>
  FM_HOST_DEVICE void visit(int mcu, Take take) const {
    const int count = frame.blocks_per_mcu();
    const JpegBlock* const own = blocks + Index{mcu} * count;
    const Size inside = luma_inside(mcu);
    int last_luma = 0;
    if (mcu > 0) {
      const Size before = luma_inside(mcu - 1);
      last_luma = own[(before.height - 1) * frame.sampling.width + before.width - 1 - count].values[0];
    }
    for (int block = 0; block < count; ++block) {
      const bool is_luma = block < frame.luma_blocks();
      const int across = frame.sampling.width - 1;  // As a mask and as a shift.
      if (is_luma && ((block & across) >= inside.width || block >> across >= inside.height)) {
        // A block that only fills the MCU could hide anything, so it is left blank.
        take(0, 0, 0U);
        take(1, end_of_block, 0U);
        continue;
      }
      const int last = is_luma ? last_luma : mcu > 0 ? own[block - count].values[0] : 0;
      visit_block(own[block], last, is_luma ? 0 : 2, take);
      last_luma = own[block].values[0];
    }
  }

 private:
  static constexpr int end_of_block = 0x00;
  static constexpr int sixteen_zeros = 0xf0;

  /// How many of an MCU's luma blocks, across and down, have pixels.
  FM_HOST_DEVICE Size luma_inside(int mcu) const {
    const int columns = frame.mcus().width;
    const int width = frame.size.width - mcu % columns * frame.mcu().width;
    const int height = frame.size.height - mcu / columns * frame.mcu().height;
    return {width > jpeg_block_side ? frame.sampling.width : 1,
            height > jpeg_block_side ? frame.sampling.height : 1};
  }

  template <class Take>
  FM_HOST_DEVICE void visit_block(const JpegBlock& block, int last_dc, int dc_table, Take& take) const {
    visit_value(dc_table, 0, block.values[0] - last_dc, most_dc_bits, take);
    int next = 1;
    for (std::uint64_t rest = nonzero_places(block) & ~std::uint64_t{1}; rest != 0; rest &= rest - 1) {
      const int place = lowest_bit(rest);
      for (; place - next >= 16; next += 16) take(dc_table + 1, sixteen_zeros, 0U);
      visit_value(dc_table + 1, place - next, block.values[place], most_ac_bits, take);
      next = place + 1;
    }
    if (next < jpeg_block_values) take(dc_table + 1, end_of_block, 0U);
  }

  template <class Take>
  FM_HOST_DEVICE void visit_value(int table, int zeros, int value, int most_bits, Take& take) const {
    const int bits = bit_length(std::abs(value));
    if (bits > most_bits) return suspicion->raise();
    take(table, zeros * 16 + bits, static_cast<unsigned>(value < 0 ? value + (1 << bits) - 1 : value));
  }

  FM_HOST_DEVICE static std::uint64_t nonzero_places(const JpegBlock& block) {
    std::uint64_t places = 0;
    FM_UNROLL
    for (int first = 0; first < jpeg_block_values; first += JpegBlock::group) {
      const auto values = Words<4>::load(&block.values[first]);
      FM_UNROLL
      for (int i = 0; i < JpegBlock::group; ++i) {
        if (values.half(i) != 0) places |= std::uint64_t{1} << (first + i);
      }
    }
    return places;
  }

#ifdef __CUDA_ARCH__
  FM_HOST_DEVICE static int lowest_bit(std::uint64_t bits) { return __ffsll(bits) - 1; }
  FM_HOST_DEVICE static int bit_length(unsigned value) { return 32 - __clz(value); }
#else
  FM_HOST_DEVICE static int lowest_bit(std::uint64_t bits) { return std::countr_zero(bits); }
  FM_HOST_DEVICE static int bit_length(unsigned value) { return 32 - std::countl_zero(value); }
#endif
};

/// Adds to `counts` how often each symbol occurs, an MCU a call.
struct CountSymbols {
  McuSymbols mcus;
  PerSymbol<int>* counts = nullptr;

  FM_HOST_DEVICE Extent extent() const { return mcus.extent(); }
  FM_HOST_DEVICE void operator()(Index mcu, Index /*y*/) const {
    mcus.visit(static_cast<int>(mcu),
               [&](int table, int symbol, unsigned /*value*/) { fetch_increment((*counts)[table][symbol]); });
  }
};

/// Gives each MCU the number of its bits.
struct MeasureMcus {
  McuSymbols mcus;
  const PerSymbol<CodeWord>* codes = nullptr;
  Index* lengths = nullptr;

  FM_HOST_DEVICE Extent extent() const { return mcus.extent(); }
  FM_HOST_DEVICE void operator()(Index mcu, Index /*y*/) const {
    int bits = 0;
    mcus.visit(static_cast<int>(mcu), [&](int table, int symbol, unsigned /*value*/) {
      bits += (*codes)[table][symbol].bits + (symbol & 15);
    });
    lengths[mcu] = bits;
  }
};

/// Writes the MCUs into words of zeros, whose top bit comes first, and fills the last byte with ones.
struct WriteMcus {
  McuSymbols mcus;
  const PerSymbol<CodeWord>* codes = nullptr;
  const Index* starts = nullptr;  ///< In bits.
  std::uint32_t* words = nullptr;

  FM_HOST_DEVICE Extent extent() const { return mcus.extent(); }
  FM_HOST_DEVICE void operator()(Index mcu, Index /*y*/) const {
    std::uint32_t* to = words + starts[mcu] / 32;
    auto held_bits = static_cast<int>(starts[mcu] % 32);
    std::uint64_t held = 0;
    const auto put = [&](std::uint32_t value, int bits) {
      held = held << bits | value;
      held_bits += bits;
      if (held_bits < 32) return;
      held_bits -= 32;
      set_bits(*to++, static_cast<std::uint32_t>(held >> held_bits));
    };
    mcus.visit(static_cast<int>(mcu), [&](int table, int symbol, unsigned value) {
      const CodeWord word = (*codes)[table][symbol];
      put(std::uint32_t{word.code} << (symbol & 15) | value, word.bits + (symbol & 15));
    });
    const int padding = mcu + 1 == extent().width ? -held_bits & 7 : 0;
    put((1U << padding) - 1, padding);
    if (held_bits > 0) set_bits(*to, static_cast<std::uint32_t>(held << (32 - held_bits)));
  }
};

/// What `WriteMcus` wrote, in chunks that are stuffed one by one.
struct UnstuffedScan {
  static constexpr int chunk_words = 16;
  static constexpr int chunk_bytes = 4 * chunk_words;

  const std::uint32_t* words = nullptr;  ///< Whole chunks, aligned to 16 bytes.
  Index bytes = 0;

  FM_HOST_DEVICE Extent extent() const { return {ceil_div(bytes, chunk_bytes)}; }

  /// Calls `take(byte)` for each byte that the chunk has in the file.
  template <class Take>
  FM_HOST_DEVICE void visit(Index chunk, Take take) const {
    const auto count = static_cast<int>(std::min(Index{chunk_bytes}, bytes - chunk * chunk_bytes));
    for (int first = 0; first < count; first += 16) {
      const auto some = Words<4>::load(words + chunk * chunk_words + first / 4);
      FM_UNROLL
      for (int i = 0; i < 16; ++i) {
        if (first + i >= count) continue;
        const int byte = some.byte(i ^ 3);
        take(byte);
        if (byte == 0xff) take(0);
      }
    }
  }
};

/// Gives each chunk the number of its bytes in the file.
struct MeasureChunks {
  UnstuffedScan scan;
  Index* lengths = nullptr;

  FM_HOST_DEVICE Extent extent() const { return scan.extent(); }
  FM_HOST_DEVICE void operator()(Index chunk, Index /*y*/) const {
    int bytes = 0;
    scan.visit(chunk, [&](int /*byte*/) { ++bytes; });
    lengths[chunk] = bytes;
  }
};

struct StuffChunks {
  UnstuffedScan scan;
  const Index* starts = nullptr;  ///< In bytes of `target`.
  std::uint8_t* target = nullptr;
  Index* end = nullptr;  ///< Is told where the scan ends there.

  FM_HOST_DEVICE Extent extent() const { return scan.extent(); }
  FM_HOST_DEVICE void operator()(Index chunk, Index /*y*/) const {
    std::uint8_t* to = target + starts[chunk];
    scan.visit(chunk, [&](int byte) { *to++ = static_cast<std::uint8_t>(byte); });
    if (chunk + 1 == extent().width) *end = to - target;
  }
};

}  // namespace facemill::ops
