#include "vision/tracking/heads.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/boxes.h"

namespace facemill::tracking {
namespace {

/// As shares of a face's size: how far its head reaches beyond it, and how far to one side its parts lie.
constexpr float head_margin = 0.3F, head_offset = 0.55F;
/// The share of a box that lies within another if it is on that head, behind that face, or repeats it.
constexpr float on_head_share = 0.4F, behind_share = 0.5F, repeating_share = 0.6F;
/// A box with less than this share of another's area is someone else, nearer or further back.
constexpr float least_like_area = 0.3F;

float share_within(const Box& box, const Box& other) { return common_area(box, other) / box.area(); }

bool is_needless(const Place& place, const face::Face& better) {
  const Box& box = place.face.box;
  const float within = share_within(box, better.box);
  if (place.sight == Place::Sight::unconfirmed)
    return within > (better.score ? behind_share : repeating_share);
  return within > repeating_share && box.area() > least_like_area * better.box.area();
}

}  // namespace

bool is_on_head(const Box& box, const Box& face) {
  return share_within(box, grown(face, head_margin * longer_side(face))) > on_head_share &&
         std::abs(box.centre().x - face.centre().x) < head_offset * std::max(box.width, face.width);
}

std::vector<Place> one_for_each_head(std::vector<Candidate> candidates, bool merges) {
  std::ranges::stable_sort(candidates, std::greater(), [](const Candidate& it) {
    return std::tuple(it.stands_alone, it.place.is_found(), it.reach, it.place.face.score);
  });
  std::vector<Place> heads;
  for (auto& [place, reach, stands_alone, is_sure] : candidates) {
    // What shows in this frame alone is treated as in a photo.
    const bool is_photo = place.sight == Place::Sight::kept && !place.persists;
    const auto makes_it_needless = [&face = place](const Place& head) {
      return is_needless(face, head.face);
    };
    if (!is_photo && !is_sure && std::ranges::any_of(heads, makes_it_needless)) continue;

    const auto head = std::ranges::find_if(
        heads, [&box = place.face.box](const Place& other) { return is_on_head(box, other.face.box); });
    if (merges && !is_photo && !stands_alone && head != heads.end()) {
      head->face.box = union_of(head->face.box, place.face.box);
    } else {
      heads.push_back(std::move(place));
    }
  }
  return heads;
}

}  // namespace facemill::tracking
