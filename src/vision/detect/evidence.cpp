#include "vision/detect/evidence.h"

#include <algorithm>
#include <cmath>

namespace facemill::face {

float EvidenceWeights::score(const Evidence& evidence) const {
  float sum = (first + others) * evidence.detectors + (1 - first - others) * evidence.close_up;
  if (evidence.mesh_belief > firm_belief) sum += mesh_bonus;
  // The other detectors search upright only, so for a turned face the close-up stands in for their score.
  if (evidence.turned) sum += others * evidence.close_up - turned_penalty;
  return sum;
}

float EvidenceWeights::needed(const Evidence& evidence) const {
  return std::lerp(needed_if_small, needed_if_large, std::min(1.F, std::sqrt(evidence.share / large_share)));
}

}  // namespace facemill::face
