#pragma once

#include <span>
#include <vector>

#include "engine/runtime/backend.h"

namespace facemill::face {

/// An sRGB picture of each mask of class numbers, for people to look at. The background stays black. Waits
/// for the back end.
std::vector<Picture> colour_classes(Backend& backend, std::span<const Picture> masks);

}  // namespace facemill::face
