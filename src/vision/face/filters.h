// Why a face is dropped.
#pragma once

#include <string_view>

#include "vision/face/face.h"
#include "vision/face/options.h"

namespace facemill::face {

struct Objection {
  std::string_view reason;  ///< The name of the option, as records spell it.
  std::optional<float> value;
  float limit = 0;
};

/// Its area, less for a doubtful face, so that a large false one does not pass for a photo's subject.
float prominence_of(const Face& face);

/// By size, and by the other measures where the face has them.
std::optional<Objection> objection_to(const Filters& filters, const Face& face);
/// By the crop that would be made: its pixels per source pixel, and its share outside the photo.
std::optional<Objection> objection_to(const Filters& filters, float scale, float padded);

}  // namespace facemill::face
