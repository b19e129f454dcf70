#pragma once

#include "core/image.h"
#include "face/face.h"

namespace facemill::face {

/// A picture to look at: a photo, or something made from one. Faces keep the photo's coordinates throughout.
struct View {
  Picture picture;
  Affine from_source;  ///< From the photo's coordinates to the picture's.
};

/// One face, and the picture that shows it.
struct Subject {
  const View* view = nullptr;
  Face* face = nullptr;
};

}  // namespace facemill::face
