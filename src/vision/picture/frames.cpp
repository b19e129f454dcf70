#include "vision/picture/frames.h"

#include <algorithm>
#include <map>
#include <utility>

#include "ops/picture/mcus.h"
#include "ops/picture/yuv.h"
#include "vision/picture/layer.h"

namespace facemill::picture {
namespace {

using Place = Samples::Place;

/// The bytes from a plane's first sample to its last.
std::size_t reach_of(const Yuv& yuv, int plane) {
  const auto [width, height] = yuv.size_of(plane);
  return (yuv.planes[plane].index(0, height - 1) + width) * size_of(yuv.format.type());
}

/// Planes in one block of a back end's memory, which a single download takes.
struct Block {
  Yuv yuv;
  Picture memory;

  /// The rows are as long as those of `layout`.
  Block(Backend& backend, const Yuv& layout) : yuv(layout) {
    constexpr int row_bytes = 4096;
    std::size_t bytes = 0;
    for (const Pixels& plane : yuv.planes) bytes += plane.bytes();
    memory =
        backend.allocate({row_bytes, static_cast<int>(ceil_div(static_cast<Index>(bytes), row_bytes))}, {1});
    move_to(memory.pixels);
  }

  void move_to(const Pixels& start) {
    std::uint8_t* next = start.row(0);
    for (Pixels& plane : yuv.planes) plane.data = std::exchange(next, next + plane.bytes());
  }
};

Yuv dense_layout(Size size, const YuvFormat& format) {
  Yuv layout{size, format};
  for (int plane = 0; plane < 3; ++plane)
    layout.planes[plane] = {.size = layout.size_of(plane), .format = {1, format.type()}};
  return layout;
}

Block copy_of(Backend& backend, const Samples& samples) {
  Block block(backend, samples.yuv);
  for (int plane = 0; plane < 3; ++plane) {
    const std::size_t bytes = reach_of(samples.yuv, plane);
    const Span to(block.yuv.planes[plane].row(0), bytes);
    const std::uint8_t* const from = samples.yuv.planes[plane].row(0);
    samples.place == Place::host ? backend.upload(to, {from, bytes}) : backend.copy(to, {from, bytes});
  }
  return block;
}

/// Where the back end's jobs can read them.
Samples within_reach(Backend& backend, const Samples& samples) {
  if (samples.place != Place::host || backend.traits().driver.context == nullptr) return samples;
  const Block block = copy_of(backend, samples);
  return {block.yuv, block.memory.owner, Place::card};
}

}  // namespace

std::vector<Picture> pictures_of(Backend& backend, std::span<const StoredFrame> frames) {
  std::vector<Samples> sources;
  std::map<Transfer, Buffer> curves;
  std::vector<StoredPicture> stored;
  std::vector<ops::YuvToRgb> conversions;
  std::vector<ops::ToneMap> mappings;
  for (const auto& [samples, orientation, transfer] : frames) {
    const Yuv& yuv = sources.emplace_back(within_reach(backend, samples)).yuv;
    stored.push_back({backend.allocate(yuv.size, {3, yuv.format.type()}), orientation});
    const Pixels& pixels = stored.back().picture.pixels;
    conversions.push_back({pixels, yuv});
    if (transfer == Transfer::ordinary) continue;
    if (!curves[transfer]) curves[transfer] = backend.upload(tone_curves(transfer));
    mappings.push_back({pixels, transfer, static_cast<const float*>(curves[transfer].get())});
  }
  backend.run(conversions);
  // Those that another back end allocated go back to its queue, which knows nothing of these jobs.
  if (std::ranges::any_of(frames, [](const StoredFrame& it) { return it.samples.place != Place::host; }))
    backend.wait();
  backend.run(mappings);
  return upright(backend, stored);
}

Image grey_of(Backend& backend, const StoredFrame& frame, int max_side) {
  const Samples source = within_reach(backend, frame.samples);
  const auto [width, height] = source.yuv.size;
  const auto side = static_cast<int>(ceil_div(std::max(width, height), max_side));
  const StoredPicture stored{backend.allocate({std::max(width / side, 1), std::max(height / side, 1)}, {1}),
                             frame.orientation};
  backend.run(ops::ShrinkLuma{stored.picture.pixels, source.yuv, side});
  const Picture turned = upright(backend, {&stored, 1}).front();
  // In ordinary memory, since it is kept for seconds.
  Image grey = Image::allocate(turned.pixels.size, {1});
  backend.download(std::span(grey.pixels.row(0), grey.pixels.bytes()), bytes_of(turned));
  return grey;
}

Samples unpacked(Backend& backend, const Samples& surface) {
  const Yuv& from = surface.yuv;
  const Block block(backend, dense_layout(from.size, from.format));
  const float gain = std::ldexp(1.F, from.format.depth - 8 * size_of(from.format.type()));
  const auto& [luma, cb, cr] = block.yuv.planes;
  backend.run(std::vector<ops::UnpackPlane>{
      {luma, from.planes[0], 0, gain}, {cb, from.planes[1], 0, gain}, {cr, from.planes[1], 1, gain}});
  return {block.yuv, block.memory.owner, Place::card};
}

std::vector<Samples> samples_of(Backend& backend, std::span<const EditedFrame> frames) {
  constexpr int block_side = ops::RgbToYuv::block_side;
  std::vector<Block> blocks;
  std::vector<Picture> marks;
  std::vector<ops::MarkMcus> markings;
  std::vector<ops::RgbToYuv> conversions;
  for (const auto& [original, picture, changed, orientation] : frames) {
    const Size size = upright_size(picture.pixels.size, orientation);
    blocks.push_back(picture.owner && !changed.owner ? Block(backend, dense_layout(size, original.yuv.format))
                                                     : copy_of(backend, original));
    if (!picture.owner) continue;
    conversions.push_back({blocks.back().yuv, picture.pixels, orientation});
    if (!changed.owner) continue;
    const McuGrid grid{size, {block_side, block_side}, orientation};
    conversions.back().marks = marks.emplace_back(backend.allocate(grid.size(), {1})).pixels;
    markings.push_back({marks.back().pixels, changed.pixels, grid});
  }
  backend.run(markings);
  backend.run(conversions);

  std::vector<Picture> memories;
  for (const Block& block : blocks) memories.push_back(block.memory);
  std::vector<Samples> results;
  for (const Image& downloaded : backend.download(memories)) {
    Block& block = blocks[results.size()];
    block.move_to(downloaded.pixels);
    results.push_back({block.yuv, downloaded.owner});
  }
  return results;
}

}  // namespace facemill::picture
