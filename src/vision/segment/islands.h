#pragma once

#include "vision/face/scene.h"
#include "vision/segment/backdrop.h"

namespace facemill::face {

/// What becomes of a patch without a face that is not much smaller than the largest.
enum class Faceless : bool { dropped, kept };

/// Clears the patches of each person mask, in place, that hold none of its scene's faces. Waits for the back
/// end.
void drop_islands(Backend& backend, std::span<const Subject> subjects, std::span<const Scene> scenes,
                  Faceless large);

}  // namespace facemill::face
