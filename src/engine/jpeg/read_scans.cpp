#include "engine/jpeg/blocks.h"
#include "ops/jpeg/reading.h"
#include "ops/jpeg/sums.h"

namespace facemill::jpeg {
namespace {

/// A decoder falls into step within this in nine of ten tries on a phone's photos, and more often on smaller
/// ones. Longer pieces would leave a batch with too few threads.
constexpr std::uint32_t piece_bytes = 512;

/// From the first interval to the last, with the restart markers between them.
ByteView coded_data_of(const PlainFile& file) {
  const std::uint32_t begin = file.scan->intervals.front().begin;
  return file.bytes.subspan(begin, file.scan->intervals.back().end - begin);
}

/// Appends the scan's intervals, and returns the number of its pieces.
int list_intervals(const JpegScan& scan, std::vector<ops::ScanInterval>& all) {
  const std::uint32_t origin = scan.intervals.front().begin;
  int pieces = 0;
  for (const auto [begin, end] : scan.intervals) {
    all.push_back({begin - origin, end - origin, pieces});
    // Even an empty interval has a piece, which notices that its blocks are missing.
    pieces += std::max(1, static_cast<int>(ceil_div(end - begin, piece_bytes)));
  }
  return pieces;
}

std::uint32_t tables_of_blocks(const JpegScan& scan) {
  std::uint32_t tables = 0;
  for (int block = 0; block < scan.frame.blocks_per_mcu(); ++block) {
    const int component = scan.frame.component_of(block);
    tables |= static_cast<std::uint32_t>(scan.dc_codes[component] | scan.ac_codes[component] << 2)
              << 4 * block;
  }
  return tables;
}

}  // namespace

Blocks read_scans(Backend& backend, std::span<const PlainFile> files) {
  const std::size_t count = files.size();
  std::vector<JpegFrame> frames;
  std::vector<HuffmanTables> all_codes;
  std::vector<ops::ScanInterval> all_intervals;
  std::vector<int> piece_counts;
  for (const PlainFile& file : files) {
    frames.push_back(file.scan->frame);
    all_codes.push_back(file.scan->tables.codes);
    piece_counts.push_back(list_intervals(*file.scan, all_intervals));
  }
  const auto bytes_in = [&](std::size_t i) { return std::ssize(coded_data_of(files[i])); };
  Blocks blocks(backend, std::move(frames));
  const Arrays<std::uint64_t> data(backend, count, [&](std::size_t i) { return ceil_div(bytes_in(i), 8); });
  const Arrays<HuffmanTables> codes(backend, count);
  const Arrays<ops::CodeBook> books(backend, count);
  const Arrays<ops::ScanInterval> intervals(backend, count,
                                            [&](std::size_t i) { return files[i].scan->intervals.size(); });
  const Arrays<ops::ScanPiece> pieces(backend, count, [&](std::size_t i) { return piece_counts[i]; });
  const Arrays<std::uint32_t> words(backend, count, [&](std::size_t i) {
    return bytes_in(i) / 4 + Index{piece_counts[i]} * ops::ScanPiece::extra_words;
  });
  const auto sums_in = [&](std::size_t i) {
    return Index{piece_counts[i]} * ops::PiecedScan::sums_per_piece;
  };
  const Arrays<Index> sums(backend, count, sums_in);
  backend.upload(codes.all(), all_codes);
  backend.upload(intervals.all(), all_intervals);

  std::vector<ops::FillCodeBook> fill;
  std::vector<ops::CutPieces> cut;
  std::vector<ops::GuessPieces> guess;
  std::vector<ops::SettlePieces> settle;
  std::vector<ops::RunningSums> add_up;
  std::vector<ops::ReadPieces> read;
  for (std::size_t i = 0; i < count; ++i) {
    const JpegScan& described = *files[i].scan;
    const ByteView coded = coded_data_of(files[i]);
    backend.upload(Span(reinterpret_cast<std::uint8_t*>(data[i]), coded.size()), coded);
    const ops::PiecedScan scan{.frame = described.frame,
                               .codes = codes[i],
                               .book = books[i],
                               .tables = tables_of_blocks(described),
                               .intervals = intervals[i],
                               .interval_count = static_cast<int>(described.intervals.size()),
                               .pieces = pieces[i],
                               .piece_count = piece_counts[i],
                               .words = words[i],
                               .sums = sums[i]};
    fill.push_back({books[i], codes[i]});
    cut.push_back({scan, data[i], piece_bytes});
    guess.push_back({scan});
    settle.push_back({scan});
    // Only differences within an interval are used, so one run serves all intervals and all four sums.
    add_up.push_back({sums[i], sums_in(i)});
    read.push_back({scan, blocks.coefficients[i],
                    described.mcus_per_interval * described.frame.blocks_per_mcu(), blocks.suspicion(i)});
  }
  backend.run(fill);
  backend.run(cut);
  backend.run(guess);
  backend.run(settle);
  backend.run(add_up);
  backend.zero(blocks.coefficients.all());
  backend.run(read);
  return blocks;
}

}  // namespace facemill::jpeg
