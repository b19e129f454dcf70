// How good a picture of its person a face is.
#pragma once

#include <span>

#include "vision/face/scene.h"

namespace facemill {
class Backend;
}

namespace facemill::face {

/// The narrower eye's height over its width. Requires iBUG's 68 points.
float eyes_open_of(std::span<const Point> points);

/// Gives every face its sharpness, and its quality if it has a pose. The middle of each face is first brought
/// to one size, so a face that is too small to show detail counts as blurred.
void measure_quality(Backend& backend, std::span<Scene> scenes);

/// How much a face tells of who it is, from 0 to 1, by those of its measures that it has. Unlike its quality,
/// this is 1 for any face that is good enough, whether it blinks or not.
float legibility_of(const Face& face);

}  // namespace facemill::face
