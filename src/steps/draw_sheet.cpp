#include "steps/draw_sheet.h"

#include <fmt/format.h>

#include "core/boxes.h"
#include "pipeline/step/views.h"
#include "vision/picture/lettering.h"
#include "vision/segment/palette.h"

namespace facemill::steps {
namespace {

constexpr picture::Colour paper{0.13F, 0.13F, 0.14F, 1};
constexpr picture::Colour ink{0.9F, 0.9F, 0.9F, 1};
/// A face's cell shows this many times its box.
constexpr float face_surroundings = 1.5F;

/// A square for the picture, with a gap round it and a line of text below.
struct CellLayout {
  int gap;
  int side;
  float letters;
  Size size;

  explicit CellLayout(int width)
      : gap(std::max(2, width / 64)),
        side(width - 2 * gap),
        letters(std::max(6.F, std::round(static_cast<float>(width) / 24))),
        size{width, width + 2 * static_cast<int>(letters)} {}

  /// The end of a name is what tells it from its neighbours, so a long one loses its start.
  std::vector<picture::Figure> caption(std::string text) const {
    const auto room = static_cast<std::size_t>(static_cast<float>(side) / picture::letter_pitch(letters));
    if (text.size() > room) text = ".." + text.substr(text.size() - room + 2);
    return picture::lettering(
        text, {static_cast<float>(gap + 1), static_cast<float>(size.width) + letters / 8}, letters, ink);
  }
};

struct Cell {
  const pipeline::View* view;
  std::optional<int> face;
  pipeline::Fitted thumbnail;
};

pipeline::Fitted around_face(const Box& box, int side) {
  const float span = face_surroundings * longer_side(box);
  const Point centre = box.centre();
  return {{side, side}, onto({side, side}, {centre.x - span / 2, centre.y - span / 2, span, span}).inverse()};
}

std::vector<Cell> cells_of(pipeline::Item& item, int side) {
  std::vector<Cell> cells;
  if (item.record.failed()) return cells;
  for (const pipeline::View& view : item.views) {
    if (!view.is_source) {
      cells.push_back({&view, view.face, fit(view.picture.pixels.size, {side, side}, Fit::contain)});
      continue;
    }
    for (const FaceRecord* face : faces_in(item.record, view)) {
      cells.push_back({&view, face->id, around_face(face->box, side)});
    }
  }
  return cells;
}

}  // namespace

void show_classes(Backend& backend, pipeline::Items items) {
  std::vector<pipeline::View*> views = views_of(items);
  std::erase_if(views, [](const pipeline::View* view) { return !view->class_numbers; });
  if (views.empty()) return;
  std::vector<Picture> masks;
  for (const pipeline::View* view : views) masks.push_back(view->picture);
  const std::vector<Picture> coloured = face::colour_classes(backend, masks);
  for (std::size_t i = 0; i < views.size(); ++i) {
    views[i]->picture = coloured[i];
    views[i]->class_numbers = false;
    views[i]->hints.keep_profile = false;
  }
}

SheetCells::SheetCells(pipeline::Workbench& workbench, int width)
    : backend_(workbench.backend()), width_(width) {}

void SheetCells::run(pipeline::Items items) {
  show_classes(backend_, items);
  const CellLayout layout(width_);
  std::vector<picture::Rendering> thumbnails;
  std::vector<Affine> placings;
  std::vector<picture::Painting> captions;
  for (pipeline::Item* item : items) {
    std::vector<pipeline::View> made;
    for (const auto& [view, face, thumbnail] : cells_of(*item, layout.side)) {
      thumbnails.push_back({{view->picture, thumbnail.map.inverse(), ops::Filter::bicubic, ops::Border::skip},
                            thumbnail.size,
                            {},
                            true});
      const auto centring = [&](int length) { return std::floor(static_cast<float>(width_ - length) / 2); };
      placings.push_back(
          Affine::translation({centring(thumbnail.size.width), centring(thumbnail.size.height)}));
      const std::string& name = item->record.name;
      captions.push_back({.figures = layout.caption(face ? fmt::format("{} #{}", name, *face) : name)});
      made.push_back({.from_source = placings.back() * thumbnail.map * view->from_source,
                      .face = face,
                      .hints = {.keep_profile = false}});
    }
    item->views = std::move(made);
  }

  const std::vector<Picture> small = picture::render(backend_, thumbnails);
  std::vector<picture::Rendering> mounts;
  for (std::size_t i = 0; i < small.size(); ++i) {
    mounts.push_back(
        {{small[i], placings[i].inverse(), ops::Filter::nearest, ops::Border::fill, paper}, layout.size});
  }
  const std::vector<Picture> cells = picture::render(backend_, mounts);
  const std::vector<pipeline::View*> views = views_of(items);
  for (std::size_t i = 0; i < cells.size(); ++i) views[i]->picture = captions[i].canvas = cells[i];
  picture::paint(backend_, captions);
}

}  // namespace facemill::steps
