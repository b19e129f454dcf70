#include "engine/jpeg/blocks.h"

namespace facemill::jpeg {

Blocks::Blocks(Backend& backend, std::vector<JpegFrame> all_frames)
    : frames(std::move(all_frames)),
      coefficients(backend, size(), [&](std::size_t i) { return frames[i].blocks(); }),
      outcomes(backend, size()) {
  backend.zero(outcomes.all());
}

Arrays<std::uint8_t> Blocks::allocate_samples(Backend& backend) const {
  return {backend, size(), [&](std::size_t i) { return frames[i].blocks() * jpeg_block_values; }};
}

ops::JpegComponent Blocks::component(std::size_t i, const ops::JpegPlanes& planes, int number) const {
  const JpegFrame& frame = frames[i];
  if (number == 0)
    return {planes.luma_row(0), coefficients[i], frame.mcus(), frame.sampling, frame.blocks_per_mcu()};
  return {planes.chroma_row(number, 0),
          coefficients[i] + frame.luma_blocks() + number - 1,
          frame.mcus(),
          {1, 1},
          frame.blocks_per_mcu()};
}

}  // namespace facemill::jpeg
