#include "face/filters.h"

#include <algorithm>
#include <array>

#include "core/boxes.h"

namespace facemill::face {
namespace {

bool above(float value, const std::optional<float>& limit) { return limit && value > *limit; }
bool below(float value, const std::optional<float>& limit) { return limit && value < *limit; }

}  // namespace

std::string_view reason_to_drop(const Filters& filters, const Face& face) {
  if (below(longer_side(face.box), filters.min_size)) return "min_size";
  if (face.pose && above(std::fabs(face.pose->yaw), filters.max_yaw)) return "max_yaw";
  if (face.pose && above(std::fabs(face.pose->pitch), filters.max_pitch)) return "max_pitch";
  if (face.sharpness && below(*face.sharpness, filters.min_sharpness)) return "min_sharpness";
  return {};
}

std::string_view reason_to_drop(const Filters& filters, float scale, float padded) {
  if (above(scale, filters.max_upscale)) return "max_upscale";
  if (above(padded, filters.max_padded)) return "max_padded";
  return {};
}

Explanation explain(std::string_view reason) {
  static constexpr std::array<Explanation, 6> explanations{{
      {"min_size", "the face is too small (--min-size)"},
      {"max_yaw", "the head is turned too far to the side (--max-yaw)"},
      {"max_pitch", "the head is tilted too far up or down (--max-pitch)"},
      {"min_sharpness", "the face is not sharp enough (--min-sharpness)"},
      {"max_upscale", "too little resolution: the face would be enlarged too much (--max-upscale)"},
      {"max_padded",
       "too little room around the head: too much of the crop is outside the photo (--max-padded)"},
  }};
  for (const Explanation& explanation : explanations) {
    if (explanation.reason == reason) return explanation;
  }
  return {"no_face", "no face is left"};
}

}  // namespace facemill::face
