// A batch's pictures as quantised coefficients: the form between pixels and coded scans.
#pragma once

#include "engine/jpeg/arrays.h"
#include "engine/jpeg/codec.h"
#include "ops/jpeg/dct.h"
#include "ops/jpeg/planes.h"

namespace facemill::jpeg {

/// All that the jobs tell the host of one picture, so that one download brings it.
struct Outcome {
  ops::Suspicion suspicion;
  Index coded_bits = 0;   ///< Before stuffing.
  Index stuffed_end = 0;  ///< Where its scan ends among the batch's.
};

struct Blocks {
  /// The coefficients are uninitialised, and no picture is suspect.
  Blocks(Backend& backend, std::vector<JpegFrame> all_frames);

  std::size_t size() const { return frames.size(); }
  ops::Suspicion* suspicion(std::size_t i) const { return &outcomes[i]->suspicion; }
  /// Room for each picture's `JpegPlanes`.
  Arrays<std::uint8_t> allocate_samples(Backend& backend) const;
  ops::JpegComponent component(std::size_t i, const ops::JpegPlanes& planes, int number) const;

  std::vector<JpegFrame> frames;
  Arrays<ops::JpegBlock> coefficients;
  Arrays<Outcome> outcomes;
};

/// It only queues the work.
Blocks read_scans(Backend& backend, std::span<const PlainFile> files);

/// A picture whose `codes` are null gets codes that are fitted to it. A suspect one gets no scan.
std::vector<std::optional<CodedScan>> write_scans(Backend& backend, const Blocks& blocks,
                                                  std::span<const HuffmanTables* const> codes);

}  // namespace facemill::jpeg
