#pragma once

#include <vector>

#include "core/pixels/image.h"
#include "vision/face/face.h"
#include "vision/picture/layer.h"

namespace facemill::face {

/// A picture to look at, a photo or something made from one, and the faces in it that matter.
struct Scene {
  Picture picture;
  Affine from_source;       ///< From the photo's coordinates to the picture's.
  std::vector<Face> faces;  ///< In the photo's coordinates.
  /// Largest first. Only detectors read them, and where they serve, `picture` need have no pixels.
  std::vector<picture::SmallerCopy> smaller;
};

}  // namespace facemill::face
