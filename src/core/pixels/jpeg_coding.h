// How a baseline JPEG is coded. The file format's code and the back ends' codec hand these to each other.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "core/bytes.h"
#include "core/geometry.h"

namespace facemill {

constexpr int jpeg_block_side = 8;
constexpr int jpeg_block_values = jpeg_block_side * jpeg_block_side;

/// For each place in a block's coded order, the place in its rows.
constexpr std::array<int, jpeg_block_values> zigzag_order() {
  constexpr int last = jpeg_block_side - 1;
  std::array<int, jpeg_block_values> order{};
  for (int diagonal = 0, next = 0; diagonal <= 2 * last; ++diagonal) {
    for (int along = std::max(0, diagonal - last); along <= std::min(diagonal, last); ++along) {
      const int row = diagonal % 2 == 1 ? along : diagonal - along;
      order[next++] = row * jpeg_block_side + diagonal - row;
    }
  }
  return order;
}

/// A quantisation table, in zigzag order.
using QuantisationSteps = std::array<std::uint8_t, jpeg_block_values>;

/// A Huffman code as a file stores it.
struct HuffmanTable {
  static constexpr int longest_code = 16;

  std::array<std::uint8_t, longest_code> counts{};  ///< How many codes have 1 to 16 bits.
  std::array<std::uint8_t, 256> symbols{};          ///< In the order of their codes.

  bool operator==(const HuffmanTable&) const = default;
};

/// The DC and the AC table of number 0, then those of number 1. An encoder gives 0 to luma and 1 to chroma.
using HuffmanTables = std::array<HuffmanTable, 4>;

/// The geometry of a grey or YCbCr JPEG. An MCU holds its luma blocks row by row, then a block each of Cb and
/// Cr.
struct JpegFrame {
  Size size;            ///< In pixels, as they are stored.
  int components = 3;   ///< 1 or 3.
  Size sampling{1, 1};  ///< The luma blocks across and down an MCU: 1 or 2 each.

  FM_HOST_DEVICE Size mcu() const {
    return {sampling.width * jpeg_block_side, sampling.height * jpeg_block_side};
  }
  /// How many MCUs there are across and down.
  FM_HOST_DEVICE Size mcus() const {
    return {(size.width + mcu().width - 1) / mcu().width, (size.height + mcu().height - 1) / mcu().height};
  }
  FM_HOST_DEVICE int luma_blocks() const { return sampling.width * sampling.height; }
  FM_HOST_DEVICE int blocks_per_mcu() const { return luma_blocks() + components - 1; }
  FM_HOST_DEVICE Index blocks() const { return mcus().area() * blocks_per_mcu(); }
  /// The component of a block, given its place in the MCU.
  FM_HOST_DEVICE int component_of(int block) const { return std::max(0, block + 1 - luma_blocks()); }
};

struct JpegTables {
  std::array<QuantisationSteps, 3> steps{};  ///< By component.
  HuffmanTables codes;
};

/// All that decides an encoder's bytes, apart from the pixels.
struct JpegCoding {
  Size sampling;  ///< Of a picture in colour.
  JpegTables tables;
};

/// The one scan of a plain JPEG, as its headers describe it.
struct JpegScan {
  /// The coded data between two markers, as offsets in the file. In it, a zero follows each FF.
  struct Interval {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
  };

  JpegFrame frame;
  JpegTables tables;
  std::array<int, 3> dc_codes{};  ///< Each component's place in `tables.codes`.
  std::array<int, 3> ac_codes{};
  Index mcus_per_interval = 0;  ///< The last interval may have fewer.
  std::vector<Interval> intervals;
};

/// A scan's coded data, without restart markers, which needs only its headers to become a file.
struct CodedScan {
  JpegFrame frame;
  ByteView bytes;
  std::shared_ptr<void> owner;
  std::shared_ptr<const HuffmanTables> fitted_codes;  ///< Null if it has the codes that were asked for.
};

}  // namespace facemill
