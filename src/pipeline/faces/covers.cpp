#include "pipeline/faces/covers.h"

#include <algorithm>

#include "core/boxes.h"
#include "core/system/messages.h"
#include "pipeline/records/redaction.h"
#include "vision/face/same_face.h"
#include "vision/picture/paint.h"

namespace facemill::pipeline {

namespace {

using face::Face;

/// Whether `other` marks the kept face again, or a part of it, and not somebody else.
bool repeats(const Face& other, const Box& kept) {
  constexpr float sure_score = 0.6F;
  if (other.score.value_or(1) >= sure_score) return overlap_of(other.box, kept) > face::coinciding_overlap;
  return face::is_same_face(other.box, kept) ||
         common_area(other.box, kept) > face::part_share * other.box.area();
}

/// A record's faces, by what is to become of them.
struct Sorted {
  std::vector<Face> hidden;
  std::vector<Box> kept;
  std::vector<Box> filtered;  ///< By a filter that the user named.

  explicit Sorted(const Record& record) {
    for (const FaceRecord& face : *record.faces)
      is_hidden(face) ? hidden.push_back(face) : kept.push_back(face.box);
    for (const DroppedFace& face : record.dropped) {
      if (face.by_named_filter && face.visible) notice("filters have dropped some faces, which stay visible");
      if (face.box) is_hidden(face) ? hidden.push_back({.box = *face.box}) : filtered.push_back(*face.box);
    }
  }

  bool knows(const Box& box) const {
    const auto same = [&](const Box& other) { return face::is_same_face(box, other); };
    const auto hides = [&](const Face& face) {
      return common_area(box, face.box) > face::nested_share * box.area();
    };
    return std::any_of(kept.begin(), kept.end(), same) ||
           std::any_of(filtered.begin(), filtered.end(), same) ||
           std::any_of(hidden.begin(), hidden.end(), hides);
  }
};

/// Whether the view can show a face that the search for the record's did not see.
bool needs_search(const Item& item, const View& view) {
  if (view.content == Content::mask || view.picture.pixels.data == item.searched.pixels.data) return false;
  if (item.searched.owner) return true;
  // Given faces are obeyed within the photo, but say nothing of padding.
  const std::vector<Point> corners =
      corners_of(frame_of(view.picture.pixels.size), view.from_source.inverse());
  const Box photo = grown(frame_of(item.source.pixels.size), 1);
  return !std::all_of(corners.begin(), corners.end(), [&](Point corner) { return contains(photo, corner); });
}

Picture spared_mask(Backend& backend, const View& view, const Sorted& faces) {
  picture::Painting painting{picture::empty_mask(backend, view.picture.pixels.size)};
  for (const Box& box : faces.kept)
    painting.figures.push_back({.points = corners_of(box, view.from_source), .radius = 1, .softness = 0});
  for (const Face& neighbour : faces.hidden) {
    // Where a much larger box lies over the middle of a kept face, that face is in front.
    const auto is_behind = [&](const Box& kept) {
      return contains(neighbour.box, kept.centre()) && neighbour.box.area() > kept.area();
    };
    if (std::any_of(faces.kept.begin(), faces.kept.end(), is_behind)) continue;
    painting.figures.push_back({.points = corners_of(neighbour.box, view.from_source),
                                .colour = picture::black,
                                .radius = 0.5F,
                                .softness = 0});
  }
  picture::paint(backend, {&painting, 1});
  return painting.canvas;
}

}  // namespace

std::vector<Covering> plan_covers(Backend& backend, FaceTools& tools, Items items, const CoverStyle& style) {
  std::vector<face::Scene> scenes;
  for (const Item* item : items) {
    for (const View& view : item->views) {
      if (!item->record.failed() && needs_search(*item, view))
        scenes.push_back({view.picture, view.from_source});
    }
  }
  if (!scenes.empty()) tools.search(scenes);

  std::vector<Covering> coverings;
  auto scene = scenes.begin();
  for (const Item* item : items) {
    if (item->record.failed()) continue;
    const Size photo = item->source.pixels.size;
    const Sorted listed(item->record);
    // Every face in every view, since one face's crop may show its neighbour.
    for (const View& view : item->views) {
      Sorted faces = listed;
      for (const Face& face : needs_search(*item, view) ? scene++->faces : std::vector<Face>()) {
        const bool in_padding = !contains(frame_of(photo), face.box.centre());
        if (in_padding || (item->searched.owner && !listed.knows(face.box))) faces.hidden.push_back(face);
      }
      for (const Box& kept : faces.kept)
        std::erase_if(faces.hidden, [&](const Face& face) { return repeats(face, kept); });

      Covering& covering = coverings.emplace_back(Covering{&view});
      for (const Face& face : faces.hidden) {
        covering.covers.push_back({view.from_source * face::cover_of(face, style.region, style.margin, photo),
                                   longer_side(face.box) * view.from_source.scale()});
      }
      if (!faces.kept.empty()) covering.spared = spared_mask(backend, view, faces);
    }
  }
  return coverings;
}

}  // namespace facemill::pipeline
