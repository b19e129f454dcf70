#include "steps/crops.h"

#include <fmt/core.h>

#include "steps/views.h"

namespace facemill::steps {
namespace {

using picture::Padding;

/// Resampling takes time by the area under a crop, so one this many times its photo's longer side is refused.
constexpr float max_reach = 16;

/// False for NaN too.
bool is_sane(const Affine& matrix, Size crop, Size photo) {
  const float side = static_cast<float>(std::max(crop.width, crop.height)) / matrix.scale();
  return side > 1 && side < max_reach * static_cast<float>(std::max(photo.width, photo.height));
}

}  // namespace

Padding read_padding(const batch::Arguments& arguments) {
  const std::string text = arguments.text("--pad");
  if (text == "blur" || text == "edge" || text == "mirror") return {arguments.choice<Padding::Kind>("--pad")};
  return {Padding::Kind::colour, read_colour(arguments, "--pad")};
}

void place_crop(batch::Item& item, batch::FaceRecord& face, const std::optional<Affine>& matrix, Size size,
                const Padding& padding) {
  const Size photo = item.source.pixels.size;
  if (!matrix || !is_sane(*matrix, size, photo)) {
    item.record.fail("bad_landmarks",
                     fmt::format("{}: the landmarks of face {} do not outline a face of this picture",
                                 item.record.where(), face.id));
    return;
  }
  const float padded = picture::padded_share(*matrix, size, photo);
  face.align = {*matrix, size, matrix->scale(), padded,
                padded > 0 && padding.kind == Padding::Kind::blur ? "blur" : ""};
}

void cut_crops(batch::Workbench& workbench, batch::Items items, ops::Filter filter, const Padding& padding) {
  std::vector<picture::Crop> crops;
  for (batch::Item* item : items) {
    std::vector<batch::View> made;
    for (const batch::View& view : item->views) {
      // A mask knows nothing about what lies outside its photo.
      const Padding own{view.content == batch::Content::mask ? Padding::Kind::colour : padding.kind,
                        colour_in(workbench, view, padding.colour)};
      for (const batch::FaceRecord* face : faces_in(item->record, view)) {
        const batch::Alignment& alignment = face->align.value();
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
  for (batch::View* view : views_of(items)) view->picture = *result++;
}

}  // namespace facemill::steps
