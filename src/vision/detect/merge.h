// A detector marks each face many times over. This makes one of each.
#pragma once

#include <vector>

#include "vision/face/framing.h"
#include "vision/face/same_face.h"

namespace facemill::face {

/// Detections within this much of a face's best score help to place it, so gather them below the threshold.
inline constexpr float support_margin = 0.1F;

/// Much lower than half the threshold, nearly every anchor would qualify.
inline float least_support(float threshold) { return std::max(threshold - support_margin, threshold / 2); }
/// Merging stops here. No record may hold so many, so the loss is noticed.
inline constexpr std::size_t max_merged_faces = 10'001;

struct Detection {
  Box box;
  FivePoints points;
  float score = 0;
  int turns = 0;      ///< These are the quarter turns of its tile.
  bool weak = false;  ///< It is below the threshold, so it can support a face but not be one.
};

/// Sorts faces largest first, and numbers them from 0.
void put_in_order(std::vector<Face>& faces);

/// Returns the faces largest first, numbered from 0. Equal scores are settled by the order given.
std::vector<Face> merge(std::vector<Detection> detections);

}  // namespace facemill::face
