#include "vision/tracking/follower.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/boxes.h"

namespace facemill::tracking {
namespace {

/// The likeness that a match needs where it was expected, and further than a share of the face's size from
/// there.
constexpr float expected_likeness = 0.6F, straying_likeness = 0.85F, straying_share = 0.15F;
constexpr float steady_likeness = 0.8F;
/// A face has left once less than this share of its box is in the picture.
constexpr float least_in_sight = 0.15F;
/// The share of its contrast that a face may keep and still be in clear view.
constexpr float clear_contrast = 0.85F;
/// Time counts so many times over while a box is only guessed.
constexpr double guess_weight = 2;

}  // namespace

void move(face::Face& face, Point by) {
  face.box.x += by.x;
  face.box.y += by.y;
  for (Point& point : face.keypoints) point = point + by;
}

std::optional<Place> Follower::follow(Place& place, const Frame& from, const Frame& to, bool is_crossed) {
  const Point camera = to.time > from.time ? to.camera.value() : from.camera.value() * -1;
  const std::array guesses{camera + own_motion_, camera, Point{}};
  const Pyramid::Match match = from.picture->follow(place.face.box, *to.picture, guesses);
  // A box that was not found may lie on whatever hides the face, and must not leave with that.
  const bool strays = length(match.shift - guesses[0]) > straying_share * longer_side(place.face.box);
  const bool is_matched =
      strays ? place.is_found() && match.likeness >= straying_likeness : match.likeness >= expected_likeness;
  // Where another face passes over this one, the pixels that move are the other's unless they look like this.
  const auto still_shows_it = [&] {
    const Box& box = place.face.box;
    const Appearance there(*to.picture,
                           {box.x + match.shift.x, box.y + match.shift.y, box.width, box.height});
    return as_found_.likeness(there) >= same_likeness;
  };
  const Point shift = is_matched && (!is_crossed || still_shows_it()) ? match.shift : guesses[0];

  Place next{.face = place.face, .sight = Place::Sight::unconfirmed, .person = place.person};
  next.face.score.reset();
  move(next.face, shift);
  const Box& box = next.face.box;
  if (common_area(box, frame_of(to.picture->frame())) < least_in_sight * box.area()) return {};
  own_motion_ = (own_motion_ + shift - camera) * 0.45F;

  const Appearance appearance(*to.picture, box);
  const float continuity = latest_.likeness(appearance);
  latest_ = appearance;
  next.persists = continuity >= same_likeness;
  place.persists |= next.persists;
  is_broken_ |= !next.persists;
  was_steady_ |= continuity >= steady_likeness;

  const double time = std::abs(to.time - from.time);
  next.clarity = std::pow(std::min(1.F, appearance.contrast() / as_found_.contrast() / clear_contrast), 3);
  next.from_hit = place.from_hit + time * next.clarity;
  if (as_found_.likeness(appearance) >= same_likeness) {
    next.sight = Place::Sight::recognised;
  } else {
    // Detail that goes all at once was not blurred or faded: the face is gone.
    next.from_recognised = place.from_recognised + time * (!is_matched  ? guess_weight
                                                           : is_broken_ ? 1
                                                                        : next.clarity);
  }
  return next;
}

void Follower::found(const Appearance& appearance) {
  as_found_ = latest_ = appearance;
  is_broken_ = false;
}

}  // namespace facemill::tracking
