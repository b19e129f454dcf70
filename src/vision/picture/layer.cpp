#include "vision/picture/layer.h"

#include "ops/picture/orient.h"
#include "ops/picture/warp.h"

namespace facemill::picture {
Picture allocate_like(Backend& backend, const Picture& model, Size size, PixelFormat format) {
  Picture picture = backend.allocate(size, format);
  picture.to_srgb = model.to_srgb;
  picture.table_owner = model.table_owner;
  return picture;
}
Layer Layer::solid(const Colour& colour) {
  return {.filter = ops::Filter::nearest, .border = ops::Border::skip, .fill = colour};
}

Layer Layer::exact(Picture picture) {
  return {.picture = std::move(picture), .filter = ops::Filter::nearest};
}

Layer Layer::through(const Affine& map) const { return {picture, to_picture * map, filter, border, fill}; }

ops::Sampler Layer::sampler() const {
  return {picture.pixels, to_picture, filter, border, ops::premultiplied(fill[0], fill[1], fill[2], fill[3])};
}

std::vector<Picture> render(Backend& backend, std::span<const Rendering> renderings) {
  std::vector<Picture> results;
  std::vector<ops::Warp> jobs;
  for (const auto& [layer, size, format, to_srgb] : renderings) {
    results.push_back(allocate_like(backend, to_srgb ? Picture{} : layer.picture, size, format));
    jobs.push_back({.target = results.back().pixels,
                    .source = layer.picture.pixels,
                    .to_source = layer.to_picture,
                    .filter = layer.filter,
                    .border = layer.border,
                    .fill = layer.fill,
                    .to_srgb = to_srgb ? layer.picture.to_srgb : ColourTable{}});
  }
  backend.run(jobs);
  return results;
}

std::vector<Picture> upright(Backend& backend, std::span<const StoredPicture> stored) {
  std::vector<Picture> results;
  std::vector<ops::Orient> jobs;
  for (const auto& [picture, orientation] : stored) {
    if (orientation == 1) {
      results.push_back(picture);
      continue;
    }
    const Pixels& pixels = picture.pixels;
    results.push_back(allocate_like(backend, picture, upright_size(pixels.size, orientation), pixels.format));
    jobs.push_back({results.back().pixels, pixels, orientation});
  }
  backend.run(jobs);
  return results;
}

SmallerCopy SmallerCopy::of(Picture reduced, int factor, Size stored, int orientation) {
  const float scale = 1 / static_cast<float>(factor);
  // The last stored pixel may stand for fewer than the others, and a turn can bring it to the front.
  const ops::PixelPosition first = ops::stored_position({0, 0}, stored, orientation);
  const auto shift = [&](int side, bool is_reversed) {
    return (scale - 1) / 2 + (is_reversed ? static_cast<float>(round_up(side, factor) - side) * scale : 0);
  };
  Point origin{shift(stored.width, first.x != 0), shift(stored.height, first.y != 0)};
  if (swaps_axes(orientation)) std::swap(origin.x, origin.y);
  return {std::move(reduced), Affine::translation(origin) * Affine::scaling(scale, scale)};
}

Picture copy_of(Backend& backend, const Picture& picture) {
  Picture copy = allocate_like(backend, picture, picture.pixels.size, picture.pixels.format);
  backend.copy(bytes_of(copy), bytes_of(picture));
  return copy;
}

Picture empty_mask(Backend& backend, Size size) {
  Picture mask = backend.allocate(size, mask_format);
  backend.zero(bytes_of(mask));
  return mask;
}

ops::Region region_of(const Box& box, Size picture) {
  const auto within = [](float value, int size) {
    return value > 0 ? static_cast<int>(std::min(value, static_cast<float>(size))) : 0;
  };
  return {within(std::ceil(box.x), picture.width), within(std::ceil(box.y), picture.height),
          within(std::floor(box.x + box.width) + 1, picture.width),
          within(std::floor(box.y + box.height) + 1, picture.height)};
}

}  // namespace facemill::picture
