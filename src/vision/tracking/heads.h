// Several boxes on one head: a detector takes hair or an ear for a face, and a face that has gone behind
// another is still expected there.
#pragma once

#include <vector>

#include "vision/tracking/follower.h"

namespace facemill::tracking {

/// Whether `box` may be no more than a part of the head that has `face`. A face beside it never is.
bool is_on_head(const Box& box, const Box& face);

struct Candidate {
  Place place;
  double reach = 0;  ///< These two are from its track's evidence.
  bool stands_alone = false;
  bool is_sure = false;  ///< It was found, with a sure score.
};

/// Leaves out the boxes of a frame that are behind another face, or repeat it. With `merges`, a face's box
/// grows to take in the doubtful ones on its head.
std::vector<Place> one_for_each_head(std::vector<Candidate> candidates, bool merges);

}  // namespace facemill::tracking
