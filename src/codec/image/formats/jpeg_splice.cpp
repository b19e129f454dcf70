// A block is the difference of its DC value from the one before, and then its AC values. Only the first
// depends on the block's neighbours, so the bits of the rest are copied as they stand.
#include "codec/image/formats/jpeg_splice.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <deque>
#include <numeric>
#include <utility>

#include "codec/image/formats/huffman.h"

namespace facemill::image {
namespace {

constexpr int block_values = DCTSIZE2;
/// More than the longest block takes, so that reading need look for the end only between blocks.
constexpr std::size_t spare_bytes = 256;

struct Amiss {};

Bytes stored_form(const JHUFF_TBL& table) {
  Bytes stored(table.bits + 1, std::end(table.bits));
  stored.insert(stored.end(), table.huffval,
                table.huffval + std::accumulate(stored.begin(), stored.end(), 0));
  return stored;
}

/// One of the standard's tables, both ways.
class Codes {
 public:
  struct Code {
    unsigned value = 0;
    unsigned length = 0;
  };

  explicit Codes(const JHUFF_TBL& table) : stored_(stored_form(table)) {
    const std::uint8_t* symbol = table.huffval;
    for (unsigned length = 1, next = 0; length <= longest_code; ++length, next *= 2) {
      for (int i = 0; i < table.bits[length]; ++i) by_symbol_[*symbol++] = {next++, length};
    }
  }
  Codes(const Codes&) = delete;
  Codes& operator=(const Codes&) = delete;

  bool are(const JHUFF_TBL* table) const { return table != nullptr && stored_form(*table) == stored_; }

  /// The code at the top of `window`.
  HuffmanDecoder::Match find(std::uint64_t window) const {
    const HuffmanDecoder::Match match = decoder_.match(window >> (64 - longest_code));
    return match.length != 0 ? match : throw Amiss();
  }
  Code of(unsigned symbol) const {
    return by_symbol_[symbol].length != 0 ? by_symbol_[symbol] : throw Amiss();
  }

 private:
  Bytes stored_;
  HuffmanDecoder decoder_{stored_};
  std::array<Code, 256> by_symbol_{};
};

struct ComponentCodes {
  Codes dc;
  Codes ac;

  ComponentCodes(const JHUFF_TBL& of_dc, const JHUFF_TBL& of_ac) : dc(of_dc), ac(of_ac) {}
};

class ScanReader {
 public:
  struct Block {
    int dc = 0;
    std::size_t first = 0;  ///< The bits of its AC values.
    std::size_t end = 0;
  };

  explicit ScanReader(JpegReader& file)
      : rest_(file->src->next_input_byte, file->src->bytes_in_buffer), interval_(file->restart_interval) {
    unstuff();
  }

  /// At least 57 bits from there.
  std::uint64_t window(std::size_t position) const {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes_[position / 8], sizeof word);
    return be64toh(word) << position % 8;
  }

  void begin_mcu() {
    if (interval_ == 0 || mcus_++ < interval_) return;
    pass_marker(JPEG_RST0 + restarts_++ % 8);
    unstuff();
    mcus_ = 1;
  }

  Block read(int component, const ComponentCodes& codes) {
    const std::uint64_t start = window(position_);
    const auto [length, size] = codes.dc.find(start);
    const unsigned bits = length + size;
    const auto value = static_cast<int>(start >> (64U - bits) & ((1U << size) - 1));
    int& dc = dc_[component] += 2 * value >= 1 << size ? value : value + 1 - (1 << size);
    const std::size_t first = position_ + bits;
    position_ = end_of_ac(first, codes.ac);
    if (position_ > end_ || std::abs(dc) > 2048) throw Amiss();
    return {dc, first, position_};
  }

  /// It must follow the last block.
  void pass_marker(unsigned marker) {
    if (end_ - position_ >= 8 || rest_.size() < 2 || rest_[1] != marker) throw Amiss();
    rest_ = rest_.subspan(2);
  }

 private:
  std::size_t end_of_ac(std::size_t position, const Codes& codes) const {
    // A window holds two codes with their values.
    for (int next = 1;;) {
      std::uint64_t bits = window(position);
      for (int i = 0; i < 2; ++i) {
        const auto [length, symbol] = codes.find(bits);
        bits <<= length + symbol % 16U;
        position += length + symbol % 16U;
        next += symbol / 16 + 1;
        if (symbol == 0 || next == block_values) return position;
        if (next > block_values) throw Amiss();
      }
    }
  }

  /// Takes all up to the next marker, without the zero that follows each FF.
  void unstuff() {
    bytes_.clear();
    while (true) {
      const auto* const mark =
          static_cast<const std::uint8_t*>(std::memchr(rest_.data(), 0xff, rest_.size()));
      if (mark == nullptr || mark == &rest_.back()) throw Amiss();
      const bool is_data = mark[1] == 0;
      bytes_.insert(bytes_.end(), rest_.data(), is_data ? mark + 1 : mark);
      rest_ = rest_.subspan(mark - rest_.data() + (is_data ? 2 : 0));
      if (!is_data) break;
    }
    position_ = 0;
    end_ = 8 * bytes_.size();
    bytes_.resize(bytes_.size() + spare_bytes);
    dc_ = {};
  }

  ByteView rest_;
  unsigned interval_;
  unsigned mcus_ = 0;  ///< Since the last restart.
  unsigned restarts_ = 0;
  Bytes bytes_;
  std::size_t position_ = 0;
  std::size_t end_ = 0;
  std::array<int, MAX_COMPS_IN_SCAN> dc_{};
};

class ScanWriter {
 public:
  explicit ScanWriter(std::size_t likely_bytes) : bytes_(likely_bytes + spare_bytes) {}

  void copy(int component, const ComponentCodes& codes, const ScanReader& from,
            const ScanReader::Block& block) {
    put_dc(codes, block.dc - std::exchange(dc_[component], block.dc));
    for (std::size_t position = block.first; position < block.end; position += most_bits) {
      const auto bits = static_cast<unsigned>(std::min<std::size_t>(block.end - position, most_bits));
      put(from.window(position) >> (64 - bits), bits);
    }
  }

  /// One that only fills an MCU, and could hide anything.
  void put_blank(const ComponentCodes& codes) {
    put_dc(codes, 0);
    put(codes.ac.of(0).value, codes.ac.of(0).length);
  }

  Bytes finish() {
    put(0x7f, 7);
    Bytes stuffed;
    stuffed.reserve(size_ + size_ / 64);
    for (ByteView rest(bytes_.data(), size_); !rest.empty();) {
      const auto* const mark = static_cast<const std::uint8_t*>(std::memchr(rest.data(), 0xff, rest.size()));
      const std::size_t count = mark != nullptr ? mark + 1 - rest.data() : rest.size();
      stuffed.insert(stuffed.end(), rest.data(), rest.data() + count);
      if (mark != nullptr) stuffed.push_back(0);
      rest = rest.subspan(count);
    }
    return stuffed;
  }

 private:
  static constexpr unsigned most_bits = 56;

  void put_dc(const ComponentCodes& codes, int difference) {
    if (size_ + spare_bytes > bytes_.size()) bytes_.resize(2 * bytes_.size());
    const unsigned size = std::bit_width(static_cast<unsigned>(std::abs(difference)));
    const Codes::Code code = codes.dc.of(size);
    put(code.value << size | (difference >= 0 ? difference : difference - 1 + (1 << size)),
        code.length + size);
  }

  void put(std::uint64_t value, unsigned bits) {
    pending_ = pending_ << bits | value;
    pending_bits_ += bits;
    const std::uint64_t word = htobe64(pending_ << (64 - pending_bits_));
    std::memcpy(&bytes_[size_], &word, sizeof word);
    size_ += pending_bits_ / 8;
    pending_bits_ %= 8;
  }

  Bytes bytes_;
  std::size_t size_ = 0;
  std::uint64_t pending_ = 0;
  unsigned pending_bits_ = 0;
  std::array<int, MAX_COMPS_IN_SCAN> dc_{};
};

/// Empty unless the source is one scan, in the codes of `packed`.
std::deque<ComponentCodes> common_codes(JpegReader& source, JpegReader& packed) {
  if (source->progressive_mode != FALSE || source->arith_code != FALSE ||
      source->comps_in_scan != source->num_components)
    return {};
  std::deque<ComponentCodes> all;
  for (const jpeg_component_info& own : std::span(source->comp_info, source->num_components)) {
    const int pair = packed->comp_info[all.size()].ac_tbl_no;
    const bool is_in_order = source->cur_comp_info[all.size()] == &own;
    const auto& [dc, ac] = all.emplace_back(*packed->dc_huff_tbl_ptrs[pair], *packed->ac_huff_tbl_ptrs[pair]);
    if (!is_in_order || std::max(own.dc_tbl_no, own.ac_tbl_no) >= NUM_HUFF_TBLS ||
        !dc.are(source->dc_huff_tbl_ptrs[own.dc_tbl_no]) || !ac.are(source->ac_huff_tbl_ptrs[own.ac_tbl_no]))
      return {};
  }
  return all;
}

/// A block of an MCU.
struct Place {
  int component;
  Size inside;  ///< How many MCUs across and down have it within the picture.
};

std::vector<Place> places_in_mcu(JpegReader& source, JpegReader& packed) {
  std::vector<Place> places;
  for (int c = 0; c < packed->num_components; ++c) {
    const int across = packed->comp_info[c].h_samp_factor, down = packed->comp_info[c].v_samp_factor;
    const jpeg_component_info& own = source->comp_info[c];
    for (int i = 0; i < across * down; ++i) {
      places.push_back({c,
                        {static_cast<int>(ceil_div(Index{own.width_in_blocks} - i % across, across)),
                         static_cast<int>(ceil_div(Index{own.height_in_blocks} - i / across, down))}});
    }
  }
  return places;
}

}  // namespace

std::optional<Bytes> splice_scan(JpegReader& source, JpegReader& packed, std::span<const int> mcus) try {
  const std::deque<ComponentCodes> all_codes = common_codes(source, packed);
  if (all_codes.empty()) return {};
  const std::vector<Place> places = places_in_mcu(source, packed);
  const auto [columns, rows] = places.front().inside;
  ScanReader old(source);
  ScanReader fresh(packed);
  ScanWriter writer(source->src->bytes_in_buffer);
  for (int mcu = 0; mcu < columns * rows; ++mcu) {
    const bool is_new = !mcus.empty() && mcus.front() == mcu;
    if (is_new) mcus = mcus.subspan(1);
    const auto [row, column] = std::div(mcu, columns);
    old.begin_mcu();
    for (const auto& [component, inside] : places) {
      const ComponentCodes& codes = all_codes[component];
      ScanReader::Block block = old.read(component, codes);
      if (is_new) block = fresh.read(component, codes);
      column < inside.width&& row < inside.height ? writer.copy(component, codes, is_new ? fresh : old, block)
                                                  : writer.put_blank(codes);
    }
  }
  old.pass_marker(JPEG_EOI);
  return writer.finish();
} catch (const Amiss&) {
  return {};
}

}  // namespace facemill::image
