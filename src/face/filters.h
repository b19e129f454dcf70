// Why a face is dropped. Each reason is the name of its option, as records spell it; empty keeps the face.
#pragma once

#include <string_view>

#include "face/face.h"
#include "face/options.h"

namespace facemill::face {

/// By size, and by pose and sharpness where the face has them.
std::string_view reason_to_drop(const Filters& filters, const Face& face);

/// By the crop that would be made: its pixels per source pixel, and its share outside the photo.
std::string_view reason_to_drop(const Filters& filters, float scale, float padded);

struct Explanation {
  std::string_view reason;
  std::string_view words;
};

/// For a photo that is rejected because its face was dropped. A reason that is not ours becomes `no_face`.
Explanation explain(std::string_view reason);

}  // namespace facemill::face
