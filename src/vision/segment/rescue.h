// Networks for cut-outs have learned portraits. They lose people who are small, many or at the side, so those
// are found by their faces and looked at one by one.
#pragma once

#include <span>
#include <vector>

#include "vision/segment/segmenter.h"

namespace facemill::face {

struct Rescue {
  int faces = 0;     ///< Those of people who belong in the picture.
  int lost = 0;      ///< Those of them that are plainly faces, and are still outside the mask.
  float filled = 0;  ///< The share of the picture that the mask has, if there is no face.
};

/// Adds to each mask, in place, the people of its scene that it lacks. `person` marks people in a close-up.
/// Waits for the back end.
std::vector<Rescue> rescue_people(Backend& backend, Segmenter& person, std::span<const Scene> scenes,
                                  std::span<const Picture> masks);

}  // namespace facemill::face
