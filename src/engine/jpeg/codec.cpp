#include "engine/jpeg/codec.h"

#include "core/error.h"
#include "engine/jpeg/blocks.h"
#include "ops/picture/mcus.h"

namespace facemill::jpeg {
namespace {

/// Upright pixels that are to become some or all of a picture's blocks.
struct BlockSource {
  Pixels pixels;
  int orientation = 1;
  const JpegTables* tables = nullptr;
  const std::uint8_t* marks = nullptr;  ///< If given, only the MCUs whose byte is not 0 are made.
};

ops::SplitPlanes split_job(const BlockSource& source, const ops::JpegPlanes& planes) {
  const Pixels& pixels = source.pixels;
  if (pixels.format != PixelFormat{planes.frame.components} ||
      pixels.size != upright_size(planes.frame.size, source.orientation))
    throw ShapeError("a JPEG's pixels must be 8-bit grey or RGB, and of its size");
  const auto offset_of = [&](int x, int y) {
    const ops::PixelPosition at = ops::upright_position({x, y}, pixels.size, source.orientation);
    return pixels.index(at.x, at.y);
  };
  // Below a picture libjpeg repeats its chroma. The host's patcher gives it whole MCUs, which repeat pixels.
  const int last_chroma_row = source.marks != nullptr ? planes.chroma.height - 1 : planes.last_chroma_row();
  const Index origin = offset_of(0, 0);
  return {planes,
          pixels.row(0) + origin,
          offset_of(1, 0) - origin,
          offset_of(0, 1) - origin,
          last_chroma_row,
          source.marks};
}

void transform(Backend& backend, const Blocks& blocks, std::span<const BlockSource> sources) {
  const Arrays<std::uint8_t> samples = blocks.allocate_samples(backend);
  std::vector<ops::SplitPlanes> split;
  std::vector<ops::ForwardDct> forward;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const BlockSource& source = sources[i];
    const auto planes = ops::JpegPlanes::of(samples[i], blocks.frames[i]);
    split.push_back(split_job(source, planes));
    for (int c = 0; c < planes.frame.components; ++c)
      forward.push_back(
          ops::ForwardDct::of(blocks.component(i, planes, c), source.tables->steps[c], source.marks));
  }
  backend.run(split);
  backend.run(forward);
}

/// As in libjpeg, chroma that was halved along both axes is reduced less, and so ends with luma's size.
JpegFrame reduced(JpegFrame frame, int reduction) {
  if (reduction > 1 && frame.sampling == Size{2, 2}) frame.sampling = {1, 1};
  frame.size = {static_cast<int>(ceil_div(frame.size.width, reduction)),
                static_cast<int>(ceil_div(frame.size.height, reduction))};
  return frame;
}

/// The jobs that make samples, by the side that they give a block.
struct InverseJobs {
  std::vector<ops::InverseDct> whole;
  std::vector<ops::ReducedDct<4>> halves;
  std::vector<ops::ReducedDct<2>> quarters;

  void add(const Blocks& blocks, Wanted wanted, const ops::JpegPlanes& planes, const JpegTables& tables) {
    const bool chroma_grows = planes.frame.sampling != blocks.frames[wanted.file].sampling;
    ops::Suspicion* const suspicion = blocks.suspicion(wanted.file);
    for (int c = 0; c < planes.frame.components; ++c) {
      const ops::JpegComponent component = blocks.component(wanted.file, planes, c);
      const int reduction = c > 0 && chroma_grows ? wanted.reduction / 2 : wanted.reduction;
      const Index pitch = Index{planes.chroma.width} * (c == 0 ? planes.frame.sampling.width : 1);
      if (reduction == 1) whole.push_back({component, suspicion, tables.steps[c]});
      if (reduction == 2) halves.push_back({component, pitch, suspicion, tables.steps[c]});
      if (reduction == 4) quarters.push_back({component, pitch, suspicion, tables.steps[c]});
    }
  }
};

}  // namespace

std::vector<std::optional<Picture>> decode(Backend& backend, std::span<const PlainFile> files,
                                           std::vector<Wanted> wanted) {
  if (files.empty()) return {};
  if (wanted.empty()) {
    for (std::size_t file = 0; file < files.size(); ++file) wanted.push_back({file});
  }
  // The pictures come first, so that what is dropped again leaves no holes between them.
  std::vector<JpegFrame> frames;
  std::vector<Picture> pictures;
  for (const auto& [file, reduction] : wanted) {
    const JpegFrame& frame = frames.emplace_back(reduced(files[file].scan->frame, reduction));
    pictures.push_back(backend.allocate(frame.size, {frame.components}));
  }
  const Blocks blocks = read_scans(backend, files);
  const Arrays<std::uint8_t> samples(backend, frames.size(),
                                     [&](std::size_t i) { return frames[i].blocks() * jpeg_block_values; });
  InverseJobs inverse;
  std::vector<ops::JoinPlanes> join;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const auto planes = ops::JpegPlanes::of(samples[i], frames[i]);
    inverse.add(blocks, wanted[i], planes, files[wanted[i].file].scan->tables);
    join.push_back({pictures[i].pixels, planes});
  }
  backend.run(inverse.whole);
  backend.run(inverse.halves);
  backend.run(inverse.quarters);
  backend.run(join);

  const std::vector<Outcome> outcomes = blocks.outcomes.download(backend);
  std::vector<std::optional<Picture>> sound(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    // libjpeg does not smooth chroma that is one or two samples wide.
    const bool is_too_narrow = frames[i].sampling.width == 2 && frames[i].size.width <= 4;
    if (outcomes[wanted[i].file].suspicion.raised == 0 && !is_too_narrow) sound[i] = std::move(pictures[i]);
  }
  return sound;
}

std::vector<CodedScan> encode(Backend& backend, std::span<const Pixels> pictures, const JpegCoding& coding) {
  if (pictures.empty()) return {};
  std::vector<JpegFrame> frames;
  std::vector<BlockSource> sources;
  for (const Pixels& pixels : pictures) {
    const int components = pixels.format.colour_channels();
    frames.push_back({pixels.size, components, components == 1 ? Size{1, 1} : coding.sampling});
    sources.push_back({.pixels = pixels, .tables = &coding.tables});
  }
  const Blocks blocks(backend, std::move(frames));
  transform(backend, blocks, sources);
  std::vector<CodedScan> scans;
  for (auto& scan : write_scans(backend, blocks, std::vector(pictures.size(), &coding.tables.codes))) {
    if (!scan) throw FatalError("8-bit pixels gave coefficients that a JPEG has no codes for");
    scans.push_back(std::move(*scan));
  }
  return scans;
}

// The scans are read again here. Holding their coefficients since decoding would save a hundredth of a
// search's time, and take as much memory as the pictures do.
std::vector<std::optional<CodedScan>> patch(Backend& backend, std::span<const Edit> edits) {
  if (edits.empty()) return {};
  std::vector<PlainFile> files;
  for (const Edit& edit : edits) files.push_back(edit.source);
  const Blocks blocks = read_scans(backend, files);

  const Arrays<std::uint8_t> marks(backend, edits.size(),
                                   [&](std::size_t i) { return blocks.frames[i].mcus().area(); });
  std::vector<ops::MarkMcus> mark;
  std::vector<BlockSource> sources;
  std::vector<const HuffmanTables*> codes;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    const Edit& edit = edits[i];
    const JpegFrame& frame = blocks.frames[i];
    if (edit.changed.size != upright_size(frame.size, edit.orientation))
      throw ShapeError("the mask of a JPEG's edit must have its size");
    mark.push_back(
        {{marks[i], frame.mcus(), {1}}, edit.changed, {frame.size, frame.mcu(), edit.orientation}});
    sources.push_back({edit.edited, edit.orientation, &edit.source.scan->tables, marks[i]});
    codes.push_back(edit.codes);
  }
  backend.run(mark);
  transform(backend, blocks, sources);
  return write_scans(backend, blocks, codes);
}

}  // namespace facemill::jpeg
