#pragma once

#include "ops/blend.h"
#include "picture/layer.h"

namespace facemill::picture {

/// Two layers and a mask, all for the pixels of a picture of size `size`.
struct Comparison {
  Layer changed;
  Layer wanted;
  Layer mask;
  Size size;
};

/// The tints that give `changed` the mean and spread of `wanted` in each channel, under the mask. The spread
/// is at most doubled or halved. Waits for the back end.
std::vector<ops::Tint> match_tones(Backend& backend, std::span<const Comparison> comparisons);

}  // namespace facemill::picture
