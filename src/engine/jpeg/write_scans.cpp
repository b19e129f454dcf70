#include "engine/jpeg/blocks.h"
#include "engine/jpeg/huffman.h"
#include "ops/jpeg/sums.h"

namespace facemill::jpeg {
namespace {

using FittedCodes = std::shared_ptr<const HuffmanTables>;

ops::McuSymbols symbols_of(const Blocks& blocks, std::size_t i) {
  return {blocks.coefficients[i], blocks.frames[i], blocks.suspicion(i)};
}

/// For each picture whose `codes` are null.
std::vector<FittedCodes> fit_codes(Backend& backend, const Blocks& blocks,
                                   std::span<const HuffmanTables* const> codes) {
  std::vector<FittedCodes> fitted(codes.size());
  const Arrays<ops::PerSymbol<int>> counts(backend, codes.size(),
                                           [&](std::size_t i) { return codes[i] == nullptr ? 1 : 0; });
  if (counts.total() == 0) return fitted;
  std::vector<ops::CountSymbols> jobs;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] == nullptr) jobs.push_back({symbols_of(blocks, i), counts[i]});
  }
  backend.zero(counts.all());
  backend.run(jobs);
  const std::vector<ops::PerSymbol<int>> counted = counts.download(backend);
  for (std::size_t i = 0, next = 0; i < codes.size(); ++i) {
    if (codes[i] == nullptr) fitted[i] = std::make_shared<HuffmanTables>(fitted_codes(counted[next++]));
  }
  return fitted;
}

/// A batch's scans before stuffing. A suspect picture's has no bytes.
struct Unstuffed {
  Arrays<std::uint32_t> words;
  std::vector<ops::UnstuffedScan> scans;
};

Unstuffed write_bits(Backend& backend, const Blocks& blocks, std::span<const HuffmanTables* const> codes) {
  const std::size_t count = blocks.size();
  // Neighbours mostly have the same codes, and then share their words.
  std::vector<ops::PerSymbol<ops::CodeWord>> distinct;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < count; ++i) {
    if (i == 0 || codes[i] != codes[i - 1]) distinct.push_back(code_words(*codes[i]));
    places.push_back(distinct.size() - 1);
  }
  const Arrays<ops::PerSymbol<ops::CodeWord>> words_of_codes(backend, distinct.size());
  backend.upload(words_of_codes.all(), distinct);

  const auto mcus_in = [&](std::size_t i) { return blocks.frames[i].mcus().area(); };
  const Arrays<Index> starts(backend, count, mcus_in);
  std::vector<ops::MeasureMcus> measure;
  std::vector<ops::RunningSums> add_up;
  for (std::size_t i = 0; i < count; ++i) {
    measure.push_back({symbols_of(blocks, i), words_of_codes[places[i]], starts[i]});
    add_up.push_back({starts[i], mcus_in(i), &blocks.outcomes[i]->coded_bits});
  }
  backend.run(measure);
  backend.run(add_up);

  std::vector<ops::UnstuffedScan> scans;
  for (const Outcome& outcome : blocks.outcomes.download(backend))
    scans.push_back({.bytes = outcome.suspicion.raised != 0 ? 0 : ceil_div(outcome.coded_bits, 8)});
  Arrays<std::uint32_t> words(backend, count, [&](std::size_t i) {
    return scans[i].extent().width * ops::UnstuffedScan::chunk_words;
  });
  std::vector<ops::WriteMcus> write;
  for (std::size_t i = 0; i < count; ++i) {
    scans[i].words = words[i];
    if (scans[i].bytes > 0) write.push_back({measure[i].mcus, measure[i].codes, starts[i], words[i]});
  }
  if (!write.empty()) backend.zero(words.all());
  backend.run(write);
  return {std::move(words), std::move(scans)};
}

/// Bytes travel to the host as a grey picture, which a GPU copies into pinned memory and no further.
Size picture_holding(Index bytes) {
  constexpr int width = 4096;
  return {width, static_cast<int>(ceil_div(bytes, width))};
}

/// Stuffs all scans into one run of bytes, and downloads that.
std::vector<std::optional<CodedScan>> stuff(Backend& backend, const Blocks& blocks,
                                            std::span<const ops::UnstuffedScan> scans) {
  std::vector<std::optional<CodedScan>> coded(scans.size());
  const Arrays<Index> starts(backend, scans.size(), [&](std::size_t i) { return scans[i].extent().width; });
  const auto chunks = static_cast<Index>(starts.total());
  if (chunks == 0) return coded;
  // At worst, every byte is FF.
  Picture stuffed = backend.allocate(picture_holding(2 * chunks * ops::UnstuffedScan::chunk_bytes), {1});
  std::vector<ops::MeasureChunks> measure;
  std::vector<ops::StuffChunks> write;
  for (std::size_t i = 0; i < scans.size(); ++i) {
    measure.push_back({scans[i], starts[i]});
    write.push_back({scans[i], starts[i], stuffed.pixels.row(0), &blocks.outcomes[i]->stuffed_end});
  }
  backend.run(measure);
  backend.run(ops::RunningSums{starts[0], chunks});
  backend.run(write);

  const std::vector<Outcome> outcomes = blocks.outcomes.download(backend);
  stuffed.pixels.size = picture_holding(std::ranges::max(outcomes, {}, &Outcome::stuffed_end).stuffed_end);
  const Image bytes = backend.download({&stuffed, 1}).front();
  const std::uint8_t* begin = bytes.pixels.row(0);
  for (std::size_t i = 0; i < scans.size(); ++i) {
    if (scans[i].bytes == 0) continue;
    const std::uint8_t* const end = bytes.pixels.row(0) + outcomes[i].stuffed_end;
    coded[i] = {blocks.frames[i], {begin, end}, bytes.owner};
    begin = end;
  }
  return coded;
}

}  // namespace

std::vector<std::optional<CodedScan>> write_scans(Backend& backend, const Blocks& blocks,
                                                  std::span<const HuffmanTables* const> codes) {
  const std::vector<FittedCodes> fitted = fit_codes(backend, blocks, codes);
  std::vector<const HuffmanTables*> chosen;
  for (std::size_t i = 0; i < codes.size(); ++i) chosen.push_back(fitted[i] ? fitted[i].get() : codes[i]);
  std::vector<std::optional<CodedScan>> scans =
      stuff(backend, blocks, write_bits(backend, blocks, chosen).scans);
  for (std::size_t i = 0; i < scans.size(); ++i) {
    if (std::optional<CodedScan>& scan = scans[i]) scan->fitted_codes = fitted[i];
  }
  return scans;
}

}  // namespace facemill::jpeg
