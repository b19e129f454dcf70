// Why a face is dropped. Each reason is the name of its option, as records spell it; empty keeps the face.
#pragma once

#include <string_view>

#include "face/face.h"
#include "face/options.h"

namespace facemill::face {

/// Whether the filters need the pose or the sharpness, which come with landmarks.
bool needs_quality(const Filters& filters);

/// By size, and by pose and sharpness where the face has them.
std::string_view reason_to_drop(const Filters& filters, const Face& face);

/// By the crop that would be made: its pixels per source pixel, and its share outside the photo.
std::string_view reason_to_drop(const Filters& filters, float scale, float padded);

}  // namespace facemill::face
