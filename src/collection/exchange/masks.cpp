#include "collection/exchange/masks.h"

#include <fmt/format.h>

#include <cstdint>
#include <span>
#include <string>

#include "core/error.h"
#include "core/system/messages.h"
#include "vision/models/catalog.h"
#include "vision/segment/parts.h"

namespace facemill::exchange {
namespace {

/// Empty if no pixel is inside.
template <class IsInside>
std::vector<Index> runs_of(const Pixels& mask, const IsInside& is_inside) {
  std::vector<Index> runs{0};
  for (int x = 0; x < mask.size.width; ++x) {
    for (int y = 0; y < mask.size.height; ++y) {
      if (is_inside(mask.row(y)[x]) != (runs.size() % 2 == 0)) runs.push_back(0);
      ++runs.back();
    }
  }
  return runs.size() > 1 ? runs : std::vector<Index>();
}

std::string class_name(const std::string& segmenter, std::size_t number) try {
  const models::Manifest manifest = models::find_manifest(segmenter, models::Role::segmenter);
  const bool has_parts = manifest.output.as_parts || !manifest.has_weights();
  if (has_parts && number < face::part_names.size()) return std::string(face::part_names.at(number));
  if (number < manifest.output.classes.size()) return manifest.output.classes[number];
  return fmt::format("class {}", number);
} catch (const UsageError&) {
  return fmt::format("class {}", number);  // A record names a user's own model without its path.
}

}  // namespace

std::vector<labels::Mask> masks_of(const Record& record, pipeline::RecordPictures& pictures) {
  std::vector<labels::Mask> masks;
  for (const Output& output : record.outputs) {
    if (output.step != "segment") continue;
    const Image image = pictures.load({.path = output.path, .member = output.member}).image;
    const Pixels& mask = image.pixels;
    if (mask.format != PixelFormat{1} || mask.size != record.size) {
      notice("some of segment's pictures are no masks of a whole photo, and are left out");
      continue;
    }
    const std::span<const std::uint8_t> values(mask.row(0), mask.bytes());
    const std::uint8_t highest = std::ranges::max(values);
    // Records do not say whether a mask is soft or numbers its classes.
    const bool is_soft = highest >= 128 || class_name(record.segmenter, 1) == "person";
    if (is_soft) masks.push_back({"mask", runs_of(mask, [](std::uint8_t value) { return value >= 128; })});
    for (int number = 1; !is_soft && number <= highest; ++number)
      masks.push_back({class_name(record.segmenter, number),
                       runs_of(mask, [&](std::uint8_t value) { return value == number; })});
  }
  std::erase_if(masks, [](const labels::Mask& mask) { return mask.runs.empty(); });
  return masks;
}

}  // namespace facemill::exchange
