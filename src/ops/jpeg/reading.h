// Jobs that undo a scan's Huffman code in parallel, though nothing marks where its codes start.
//
// The scan is cut into pieces. A decoder that starts anywhere soon falls into step with the true one, so each
// piece learns its first state by decoding the piece before it from a guess. The few that learnt it wrongly
// are then put right, since each must start as its neighbour ends. Running sums give each piece its first
// block and DC values, and a last pass writes the coefficients and sees any damage.
//
// The method is Weissenberger and Schmidt's (arXiv 2111.09219).
#pragma once

#include "ops/jpeg/code_book.h"

namespace facemill::ops {

/// Where a decoder stands as it enters a piece.
struct alignas(4) ScanState {
  std::uint8_t bit = 0;          ///< The bits before this one belong to a code of the piece before.
  std::uint8_t block = 0;        ///< In the MCU.
  std::uint8_t coefficient = 0;  ///< The next of the block.

  FM_HOST_DEVICE bool operator==(const ScanState& other) const {
    return bit == other.bit && block == other.block && coefficient == other.coefficient;
  }
};

/// A restart interval, or the whole of a scan that has none. No piece crosses its ends.
struct ScanInterval {
  std::uint32_t begin = 0;  ///< In bytes of the coded data.
  std::uint32_t end = 0;
  int first_piece = 0;
};

/// A piece has its own copy of its bits, without the stuffed zeros, in words whose top bit comes first. A
/// code belongs to the piece in which it starts, so the copy goes on a little into the next.
struct ScanPiece {
  static constexpr int shared_bytes = 4;
  /// A reader loads so many words beyond the one that it is in.
  static constexpr int words_ahead = 2;
  /// What a copy can take beyond the whole words of its own bytes.
  static constexpr int extra_words = 2 + words_ahead;

  std::uint32_t first_word = 0;
  int bits = 0;
  int copied_bits = 0;
  int interval = 0;
  ScanState start;
  ScanState end;
};

/// A scan on its way through these jobs.
struct PiecedScan {
  /// A piece counts the blocks that end in it, and adds up each component's DC differences.
  static constexpr int sums_per_piece = 4;

  JpegFrame frame;
  const HuffmanTables* codes = nullptr;
  const CodeBook* book = nullptr;
  std::uint32_t tables =
      0;  ///< Four bits for each block of an MCU: two for its DC table, two for its AC table.
  const ScanInterval* intervals = nullptr;
  int interval_count = 0;
  ScanPiece* pieces = nullptr;
  int piece_count = 0;
  std::uint32_t* words = nullptr;
  Index* sums = nullptr;  ///< All pieces' first sums, then all their second ones, and so on.

  FM_HOST_DEVICE Index& sum(int which, int piece) const { return sums[Index{which} * piece_count + piece]; }
  FM_HOST_DEVICE bool starts_interval(int piece) const {
    return piece == 0 || pieces[piece - 1].interval != pieces[piece].interval;
  }
  /// Whether the piece starts as its neighbour ends. If all do, all are right.
  FM_HOST_DEVICE bool is_in_step(int piece) const {
    return starts_interval(piece) || pieces[piece].start == pieces[piece - 1].end;
  }
};

/// Gives each piece its copy, a piece a call.
struct CutPieces {
  PiecedScan scan;
  const std::uint64_t* data = nullptr;  ///< The coded data as the file has it.
  std::uint32_t piece_bytes = 0;

  FM_HOST_DEVICE Extent extent() const { return {scan.piece_count}; }
  FM_HOST_DEVICE void operator()(Index call, Index /*y*/) const {
    const auto number = static_cast<int>(call);
    ScanPiece piece{.interval = interval_of(number)};
    const ScanInterval interval = scan.intervals[piece.interval];
    std::uint32_t at = interval.begin + (number - interval.first_piece) * piece_bytes;
    const std::uint32_t end = std::min(at + piece_bytes, interval.end);
    piece.first_word = at / 4 + number * ScanPiece::extra_words;

    std::uint32_t* to = scan.words + piece.first_word;
    std::uint32_t word = 0;
    bool is_stuffed = at > interval.begin && (data[(at - 1) / 8] >> ((at - 1) % 8 * 8) & 0xffU) == 0xff;
    std::uint64_t loaded = at % 8 != 0 ? data[at / 8] >> (at % 8 * 8) : 0;
    for (; at < interval.end && piece.copied_bits < piece.bits + 8 * ScanPiece::shared_bytes; ++at) {
      if (at % 8 == 0) loaded = data[at / 8];
      const auto byte = static_cast<std::uint32_t>(loaded & 0xffU);
      loaded >>= 8U;
      if (!is_stuffed) {
        word = word << 8U | byte;
        piece.copied_bits += 8;
        if (at < end) piece.bits += 8;
        if (piece.copied_bits % 32 == 0) *to++ = word;
      }
      is_stuffed = byte == 0xff;
    }
    if (piece.copied_bits % 32 != 0) *to++ = word << (32 - piece.copied_bits % 32);
    for (int i = 0; i < ScanPiece::words_ahead; ++i) to[i] = 0;
    scan.pieces[number] = piece;
  }

 private:
  FM_HOST_DEVICE int interval_of(int piece) const {
    int low = 0;
    for (int high = scan.interval_count; high - low > 1;) {
      const int middle = low + (high - low) / 2;
      if (scan.intervals[middle].first_piece <= piece) {
        low = middle;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

/// A code and the value that follows it.
struct ScanSymbol {
  CodeEntry entry;
  std::uint32_t window;  ///< The 32 bits from the start of its code.
  int block;             ///< In the MCU.
  int after;             ///< The coefficient that follows its own.
  bool is_dc;

  FM_HOST_DEVICE bool ends_block() const { return after >= jpeg_block_values; }
  FM_HOST_DEVICE bool is_sound() const {
    return after <= jpeg_block_values || entry.advance() == CodeEntry::end_of_block;
  }
  /// The lower half of the numbers of a size stands for the negative values.
  FM_HOST_DEVICE int value() const {
    const int largest = (1 << entry.value_bits()) - 1;
    const int number = static_cast<int>(window >> (32 - entry.bits())) & largest;
    return 2 * number > largest ? number : number - largest;
  }
};

/// Where a decoder stands after a piece, or after the symbol at which it was stopped.
struct ScanPlace {
  int bit = 0;  ///< From the start of the piece.
  int block = 0;
  int coefficient = 0;

  FM_HOST_DEVICE ScanState state_after(const ScanPiece& piece) const {
    return {static_cast<std::uint8_t>(bit - piece.bits), static_cast<std::uint8_t>(block),
            static_cast<std::uint8_t>(coefficient)};
  }
};

/// Calls `take(symbol)` for each symbol of the piece, until that returns false. A symbol has at least one
/// bit, so no data can keep this from ending.
template <class Take>
FM_HOST_DEVICE ScanPlace read_symbols(const PiecedScan& scan, const ScanPiece& piece, ScanState start,
                                      Take take) {
  const int blocks_per_mcu = scan.frame.blocks_per_mcu();
  const int bits = piece.bits;
  const std::uint32_t* word = scan.words + piece.first_word;
  std::uint64_t pair = std::uint64_t{word[0]} << 32U | word[1];
  ScanPlace at{start.bit, start.block, start.coefficient};
  // A GPU's threads go through their words together, each loading its next while it decodes this one.
  for (int first_bit = 0; first_bit < bits; first_bit += 32, ++word) {
    const std::uint32_t next = word[2];
    for (const int end = std::min(first_bit + 32, bits); at.bit < end;) {
      const auto window = static_cast<std::uint32_t>(pair << (at.bit & 31) >> 32U);
      const bool is_dc = at.coefficient == 0;
      const unsigned table = scan.tables >> (4 * at.block + (is_dc ? 0 : 2)) & 3U;
      const CodeEntry entry = scan.book->look_up(*scan.codes, table, window >> 16U);
      const ScanSymbol symbol{entry, window, at.block, at.coefficient + entry.advance(), is_dc};
      at.bit += entry.bits();
      at.coefficient = symbol.ends_block() ? 0 : symbol.after;
      if (symbol.ends_block()) at.block = at.block + 1 < blocks_per_mcu ? at.block + 1 : 0;
      if (!take(symbol)) return at;
    }
    pair = pair << 32U | next;
  }
  return at;
}

/// The three components' DC values. They are chosen by comparing, since an index would take them out of a
/// GPU's registers.
struct DcValues {
  int y = 0, cb = 0, cr = 0;

  /// Returns the new value.
  FM_HOST_DEVICE int add(int component, int difference) {
    y += component == 0 ? difference : 0;
    cb += component == 1 ? difference : 0;
    cr += component == 2 ? difference : 0;
    return component == 0 ? y : component == 1 ? cb : cr;
  }
};

/// Decodes a piece from its `start`, for its `end` and its sums.
FM_HOST_DEVICE inline void measure_piece(const PiecedScan& scan, int number) {
  ScanPiece& piece = scan.pieces[number];
  const JpegFrame frame = scan.frame;
  int blocks = 0;
  DcValues dc;
  const ScanPlace end = read_symbols(scan, piece, piece.start, [&](const ScanSymbol& symbol) {
    if (symbol.is_dc) dc.add(frame.component_of(symbol.block), symbol.value());
    blocks += symbol.ends_block() ? 1 : 0;
    return true;
  });
  piece.end = end.state_after(piece);
  scan.sum(0, number) = blocks;
  scan.sum(1, number) = dc.y;
  scan.sum(2, number) = dc.cb;
  scan.sum(3, number) = dc.cr;
}

/// Measures each piece from the state that it most likely starts in, a piece a call.
struct GuessPieces {
  PiecedScan scan;

  FM_HOST_DEVICE Extent extent() const { return {scan.piece_count}; }
  FM_HOST_DEVICE void operator()(Index call, Index /*y*/) const {
    const auto number = static_cast<int>(call);
    if (!scan.starts_interval(number)) {
      const ScanPiece& before = scan.pieces[number - 1];
      const ScanPlace end = read_symbols(scan, before, {}, [](const ScanSymbol& /*symbol*/) { return true; });
      scan.pieces[number].start = end.state_after(before);
    }
    measure_piece(scan, number);
  }
};

/// Measures those pieces again that were guessed wrongly. A GPU gives the one call a whole block of threads,
/// which works in rounds, and may give up.
struct SettlePieces {
  PiecedScan scan;

  FM_HOST_DEVICE Extent extent() const { return {1}; }
  FM_HOST_DEVICE void operator()(Index /*x*/, Index /*y*/) const {
    for (int number = 0; number < scan.piece_count; ++number) {
      if (scan.is_in_step(number)) continue;
      scan.pieces[number].start = scan.pieces[number - 1].end;
      measure_piece(scan, number);
    }
  }
};

/// Writes the coefficients into blocks of zeros, a piece a call. `scan.sums` must be running sums by now.
/// Data after an interval's last block is passed over, as libjpeg does, since sound files have it too.
struct ReadPieces {
  PiecedScan scan;
  JpegBlock* blocks = nullptr;
  Index blocks_per_interval = 0;
  Suspicion* suspicion = nullptr;

  FM_HOST_DEVICE Extent extent() const { return {scan.piece_count}; }
  FM_HOST_DEVICE void operator()(Index call, Index /*y*/) const {
    const auto number = static_cast<int>(call);
    const ScanPiece piece = scan.pieces[number];
    const JpegFrame frame = scan.frame;
    const int first_piece = scan.intervals[piece.interval].first_piece;
    const auto before = [&](int which) { return scan.sum(which, number) - scan.sum(which, first_piece); };
    const Index first_block = piece.interval * blocks_per_interval + before(0);
    const Index end_block = std::min((piece.interval + 1) * blocks_per_interval, frame.blocks());
    // The test for being in step comes first, since all that was summed depends on it.
    if (!scan.is_in_step(number)) return suspicion->raise();
    if (first_block >= end_block) return;

    const auto wrapped = [&](int which) { return int{static_cast<std::int16_t>(before(which))}; };
    DcValues dc{wrapped(1), wrapped(2), wrapped(3)};
    JpegBlock* block = blocks + first_block;
    const JpegBlock* const end = blocks + end_block;
    bool is_sound = true;
    const ScanPlace last = read_symbols(scan, piece, piece.start, [&](const ScanSymbol& symbol) {
      is_sound = symbol.is_sound();
      const int value =
          symbol.is_dc ? dc.add(frame.component_of(symbol.block), symbol.value()) : symbol.value();
      if (is_sound && value != 0) block->values[symbol.after - 1] = static_cast<std::int16_t>(value);
      if (symbol.ends_block()) ++block;
      return is_sound && block != end;
    });
    const bool ends_interval = number + 1 == scan.piece_count || scan.starts_interval(number + 1);
    if (!is_sound || last.bit > piece.copied_bits || (ends_interval && block != end)) suspicion->raise();
  }
};

}  // namespace facemill::ops
