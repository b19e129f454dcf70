// A Huffman decoder that starts anywhere falls into step within a few MCUs, so the tail alone need be read.
#include "codec/image/formats/jpeg_tail.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace facemill::image {
namespace {

struct ComponentDecoder {
  int blocks;
  HuffmanDecoder dc;
  HuffmanDecoder ac;
};

class BitReader {
 public:
  /// Drops the zero that follows each FF.
  explicit BitReader(ByteView coded) : bytes_(coded.size() + 3) {
    std::size_t size = 0;
    for (std::size_t i = 0; i < coded.size(); i += coded[i] == 0xff ? 2 : 1) bytes_[size++] = coded[i];
    end_ = 8 * size;
  }

  bool exhausted() const { return position_ >= end_; }

  /// True if all that is left is the ones that fill the last byte.
  bool at_padding() const {
    const std::size_t left = end_ - position_;
    return position_ <= end_ && left < 8 && peek() >> (longest_code - left) == (1U << left) - 1;
  }

  void pass_block(const ComponentDecoder& component) {
    pass_coefficient(component.dc);
    for (int next = 1; next < 64;) {
      const int symbol = pass_coefficient(component.ac);
      if (symbol == 0) return;  // The rest are zero.
      next += (symbol >> 4) + 1;
    }
  }

 private:
  unsigned peek() const {
    const std::uint8_t* at = &bytes_[std::min(position_, end_) / 8];
    return (at[0] << 16U | at[1] << 8U | at[2]) >> (8 - position_ % 8) & 0xffffU;
  }

  /// A symbol is a run of zeros in its high half, and the length of the value that follows in its low half.
  int pass_coefficient(const HuffmanDecoder& decoder) {
    const HuffmanDecoder::Match found = decoder.match(peek());
    position_ +=
        std::max(found.length + (found.symbol & 15U), 1U);  // Where no code starts, try the next bit.
    return found.symbol;
  }

  Bytes bytes_;
  std::size_t position_ = 0;  ///< In bits, like `end_`.
  std::size_t end_ = 0;
};

bool reaches_padding(BitReader reader, const std::vector<ComponentDecoder>& components) {
  while (!reader.exhausted()) {
    for (const ComponentDecoder& component : components) {
      for (int block = 0; block < component.blocks; ++block) reader.pass_block(component);
    }
    if (reader.at_padding()) return true;
  }
  return false;
}

}  // namespace

bool take_huffman_table(HuffmanTable& table) {
  if (table.size() < longest_code) return false;
  const ByteView counts = table.first(longest_code);
  int unused = 1;
  for (const int count : counts) {
    unused = 2 * unused - count;
    if (unused < 1) return false;  // The code of all ones is reserved.
  }
  const std::size_t symbols = std::accumulate(counts.begin(), counts.end(), std::size_t{0});
  if (symbols == 0 || symbols > 256 || longest_code + symbols > table.size()) return false;
  table = table.first(longest_code + symbols);
  return true;
}

bool ends_with_whole_mcu(ByteView coded, std::span<const ComponentCoding> components) {
  std::vector<ComponentDecoder> decoders;
  decoders.reserve(components.size());
  for (const ComponentCoding& component : components) {
    decoders.push_back({component.blocks, HuffmanDecoder(component.dc), HuffmanDecoder(component.ac)});
  }
  // Fine pictures have long MCUs, and flat margins repeat without ever falling into step.
  for (const std::size_t tail : {512U, 2048U, 8192U, 65536U}) {
    if (reaches_padding(BitReader(coded.last(std::min(tail, coded.size()))), decoders)) return true;
    if (tail >= coded.size()) break;
  }
  return false;
}

}  // namespace facemill::image
