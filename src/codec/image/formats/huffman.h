// JPEG's Huffman codes, for the little that libjpeg cannot do with them.
#pragma once

#include <algorithm>
#include <array>

#include "core/bytes.h"

namespace facemill::image {

/// As a JPEG stores it: how many codes have 1 to 16 bits, then their symbols.
using HuffmanTable = ByteView;

constexpr std::size_t longest_code = 16;

class HuffmanDecoder {
 public:
  struct Match {
    std::uint8_t length = 0;  ///< 0 if there is no such code.
    std::uint8_t symbol = 0;
  };

  /// Requires a code that can exist, in a table that outlives the decoder.
  explicit HuffmanDecoder(HuffmanTable table) : table_(table) {
    Match* next = short_codes_.data();
    const std::uint8_t* symbol = &table[longest_code];
    for (std::uint8_t length = 1; length <= short_bits; ++length) {
      for (int i = 0; i < table[length - 1]; ++i) {
        next = std::fill_n(next, 1 << (short_bits - length), Match{length, *symbol++});
      }
    }
  }

  /// The code that 16 `bits` start with.
  Match match(unsigned bits) const {
    if (const Match found = short_codes_[bits >> (longest_code - short_bits)]; found.length > 0) return found;
    unsigned first_code = 0;
    std::size_t first_symbol = longest_code;
    for (std::size_t length = 1; length <= longest_code; ++length) {
      const unsigned count = table_[length - 1];
      const unsigned rank = (bits >> (longest_code - length)) - first_code;
      if (rank < count) return {static_cast<std::uint8_t>(length), table_[first_symbol + rank]};
      first_code = (first_code + count) * 2;
      first_symbol += count;
    }
    return {};
  }

 private:
  static constexpr int short_bits = 10;

  HuffmanTable table_;
  std::array<Match, 1 << short_bits> short_codes_{};
};

}  // namespace facemill::image
