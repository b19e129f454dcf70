#include "pipeline/step/crops.h"

#include <fmt/format.h>

#include "core/boxes.h"
#include "pipeline/step/views.h"

namespace facemill::pipeline {
namespace {

using picture::Padding;

/// Resampling takes time by the area under a crop, so one this many times its photo's longer side is refused.
constexpr float max_crop_reach = 16;

}  // namespace

bool is_sane_crop(const Affine& matrix, Size crop, Size photo) {
  const Box under = bounds_of(corners_of(frame_of(crop), matrix.inverse()));
  const float reach = max_crop_reach * longer_side(photo);
  return under.area() > 1 && under.width < reach && under.height < reach;
}

void place_crop(Item& item, FaceRecord& face, const std::optional<Affine>& matrix, Size size,
                const Padding& padding) {
  const Size photo = item.source.pixels.size;
  if (!matrix || !is_sane_crop(*matrix, size, photo)) {
    item.record.fail("bad_landmarks",
                     fmt::format("{}: the landmarks of face {} do not outline a face of this picture",
                                 item.record.where(), face.id));
    return;
  }
  const float padded = picture::padded_share(*matrix, size, photo);
  face.align = {*matrix, size, matrix->scale(), padded, padded > 0 ? picture::spelling_of(padding) : ""};
}

namespace {

/// At least two faces, so that a destination for one picture learns that there are several.
std::span<const FaceRecord> next_portion(Item& item) {
  if (!item.record.faces) return {};
  const std::span<const FaceRecord> faces = *item.record.faces;
  auto& [max_bytes, next] = item.portion;
  if (max_bytes == 0) return faces;
  const std::size_t first = next = std::min(next, faces.size());
  for (std::size_t bytes = 0; next < faces.size() && (bytes < max_bytes || next < first + 2); ++next) {
    // On the device, on the host, and what later steps make of it.
    constexpr int copies = 3;
    const Size size = faces[next].align.value_or(Alignment{}).size;
    bytes += copies * size.area() * item.source.pixels.format.bytes();
  }
  return faces.subspan(first, next - first);
}

}  // namespace

void cut_crops(Workbench& workbench, Items items, ops::Filter filter, const std::optional<Padding>& padding) {
  std::vector<picture::Crop> crops;
  for (Item* item : items) {
    std::vector<View> made;
    const std::span<const FaceRecord> portion = next_portion(*item);
    for (const View& view : item->views) {
      for (const FaceRecord* face : faces_in(item->record, view)) {
        if (face < portion.data() || face >= portion.data() + portion.size()) continue;
        const Alignment& alignment = face->align.value();
        Padding own =
            padding.value_or(picture::parse_padding(alignment.pad).value_or(Padding{Padding::Kind::edge}));
        // A mask knows nothing about what lies outside its photo.
        own = {view.content == Content::mask ? Padding::Kind::colour : own.kind,
               colour_in(workbench, view, own.colour)};
        const Affine to_crop = alignment.matrix * view.from_source.inverse();
        crops.push_back({view.picture, to_crop, alignment.size, filter_for(view, filter), own});
        made.push_back(view.derive({}, to_crop));
        made.back().face = face->id;
      }
    }
    item->views = std::move(made);
  }
  const std::vector<Picture> results = picture::cut(workbench.backend(), crops);
  auto result = results.begin();
  for (View* view : views_of(items)) view->picture = *result++;
}

}  // namespace facemill::pipeline
