// Says when two boxes mark the same face. An overlap is their common area over that of their union. The limit
// differs with where the boxes come from, and with what a mistake would cost.
#pragma once

#include <algorithm>

#include "core/boxes.h"

namespace facemill::face {

/// Two detections in one picture are one face above this, whether one detector made them or two. A lower
/// limit would join neighbours in a crowd, and a higher one would report a face twice.
inline constexpr float same_face_overlap = 0.35F;

/// A detection helps to place a face only above this. Looser ones are duplicates too, but would drag the box.
inline constexpr float placing_overlap = 0.5F;

/// A detection in a close-up confirms the doubtful box that it was cut round above this. The limit is
/// lenient, because a doubtful box is often badly placed.
inline constexpr float confirming_overlap = 0.3F;

/// A detector can take part of a face for a face, and that overlaps the whole but little. So a box is also a
/// duplicate if more than this share of it lies in the other.
inline constexpr float nested_share = 0.8F;
/// A nested box with no more overlap than this is far smaller, so it is somebody else, further back.
inline constexpr float nested_overlap = 0.1F;

/// A box that is sure, or that somebody drew, marks a kept face again only above this. Two faces cheek to
/// cheek can overlap by much, and the second must not stay visible.
inline constexpr float coinciding_overlap = 0.5F;
/// A doubtful box marks a part of a kept face if more than this share of it lies in that face.
inline constexpr float part_share = 0.6F;

/// A track has stayed on one face if its boxes in two frames overlap by more than this.
inline constexpr float following_overlap = 0.3F;
/// Two tracks may change places if more than this share of the smaller box lies in the other.
inline constexpr float crossing_share = 0.3F;

inline bool is_same_face(const Box& a, const Box& b) {
  const float common = common_area(a, b);
  if (common <= 0) return false;
  const float overlap = overlap_of(a, b);
  return overlap > same_face_overlap ||
         (common > nested_share * std::min(a.area(), b.area()) && overlap > nested_overlap);
}

/// Whether `box` adds nothing to `known`. Most of it must lie in `known`, or else dropping it would leave
/// part of a face uncovered.
inline bool is_redundant(const Box& box, const Box& known) {
  return is_same_face(box, known) && common_area(box, known) > box.area() / 2;
}

}  // namespace facemill::face
