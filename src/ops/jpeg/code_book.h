// A scan's Huffman codes, as tables in which one look finds nearly any code.
#pragma once

#include "ops/jpeg/words.h"

namespace facemill::ops {

/// What a code means, in 16 bits.
class CodeEntry {
 public:
  /// How far these two move through a block. Both go past its end, but only the first may.
  static constexpr int end_of_block = jpeg_block_values;
  static constexpr int no_such_code = 127;

  CodeEntry() = default;
  FM_HOST_DEVICE CodeEntry(int code_bits, int value_bits, int advance)
      : fields_(static_cast<std::uint16_t>((code_bits + value_bits) | value_bits << 5 | advance << 9)) {}

  FM_HOST_DEVICE bool is_known() const { return fields_ != 0; }
  /// Of the code and the value after it: 1 to 31.
  FM_HOST_DEVICE int bits() const { return fields_ & 31; }
  FM_HOST_DEVICE int value_bits() const { return fields_ >> 5 & 15; }
  /// The zeros before the value, and one for the value itself.
  FM_HOST_DEVICE int advance() const { return fields_ >> 9; }

 private:
  std::uint16_t fields_;
};

/// The entry of the code at the top of 16 `bits`. Requires a code that can exist, and DC symbols below 16.
FM_HOST_DEVICE inline CodeEntry search_code(const HuffmanTable& table, bool is_ac, unsigned bits) {
  constexpr int sixteen_zeros = 0xf0;
  unsigned first_code = 0;
  unsigned first_symbol = 0;
  for (int length = 1; length <= HuffmanTable::longest_code; ++length) {
    const unsigned count = table.counts[length - 1];
    const unsigned rank = (bits >> (HuffmanTable::longest_code - length)) - first_code;
    if (rank < count) {
      const int symbol = table.symbols[first_symbol + rank];
      const bool ends_block = is_ac && symbol % 16 == 0 && symbol != sixteen_zeros;
      return {length, symbol % 16, ends_block ? CodeEntry::end_of_block : symbol / 16 + 1};
    }
    first_code = (first_code + count) * 2;
    first_symbol += count;
  }
  return {1, 0, CodeEntry::no_such_code};
}

/// A table's first half goes by a code's first ten bits. Longer codes lie at the top of a Huffman code's
/// range, so the second half goes by the ten bits that follow six ones.
struct alignas(16) CodeBook {
  static constexpr int tables = std::tuple_size_v<HuffmanTables>;
  static constexpr unsigned index_bits = 10;
  static constexpr unsigned half = 1U << index_bits;
  static constexpr unsigned spare_bits = HuffmanTable::longest_code - index_bits;
  static constexpr unsigned first_long_code = (1U << HuffmanTable::longest_code) - half;

  std::array<std::array<CodeEntry, 2 * half>, tables> entries;

  /// The entry of the code at the top of 16 `bits`. The rare code that fits neither half is searched for.
  FM_HOST_DEVICE CodeEntry look_up(const HuffmanTables& codes, unsigned table, unsigned bits) const {
    const CodeEntry entry =
        entries[table][bits >= first_long_code ? bits - first_long_code + half : bits >> spare_bits];
    return entry.is_known() ? entry : search_code(codes[table], table % 2 == 1, bits);
  }
};

struct FillCodeBook {
  CodeBook* book = nullptr;
  const HuffmanTables* codes = nullptr;

  FM_HOST_DEVICE Extent extent() const { return {2 * CodeBook::half, CodeBook::tables}; }
  FM_HOST_DEVICE void operator()(Index place, Index table) const {
    const auto index = static_cast<unsigned>(place);
    const bool is_long = index >= CodeBook::half;
    const unsigned bits =
        is_long ? CodeBook::first_long_code + index - CodeBook::half : index << CodeBook::spare_bits;
    const CodeEntry entry = search_code((*codes)[table], table % 2 == 1, bits);
    const bool is_certain = is_long || entry.bits() - entry.value_bits() <= int{CodeBook::index_bits};
    book->entries[table][index] = is_certain ? entry : CodeEntry{};
  }
};

}  // namespace facemill::ops
