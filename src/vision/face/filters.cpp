#include "vision/face/filters.h"

#include <algorithm>
#include <array>

#include "core/boxes.h"

namespace facemill::face {
namespace {

std::optional<Objection> above(std::string_view reason, float value, const std::optional<float>& limit) {
  return limit && value > *limit ? std::optional(Objection{reason, value, *limit}) : std::nullopt;
}

std::optional<Objection> below(std::string_view reason, float value, const std::optional<float>& limit) {
  return limit && value < *limit ? std::optional(Objection{reason, value, *limit}) : std::nullopt;
}

}  // namespace

float prominence_of(const Face& face) {
  const float trust = std::clamp((face.score.value_or(1) - 0.5F) / 0.35F, 0.2F, 1.F);
  return face.box.area() * trust * trust * trust;
}

std::optional<Objection> objection_to(const Filters& filters, const Face& face) {
  auto found = below("min_size", longer_side(face.box), filters.min_size);
  if (!found && face.presence) found = below("min_presence", *face.presence, filters.min_presence);
  if (!found && face.pose) found = above("max_yaw", std::fabs(face.pose->yaw), filters.max_yaw);
  if (!found && face.pose) found = above("max_pitch", std::fabs(face.pose->pitch), filters.max_pitch);
  if (!found && face.sharpness) found = below("min_sharpness", *face.sharpness, filters.min_sharpness);
  if (!found && face.eyes_open) found = below("min_eyes_open", *face.eyes_open, filters.min_eyes_open);
  if (!found && face.quality) found = below("min_quality", *face.quality, filters.min_quality);
  return found;
}

std::optional<Objection> objection_to(const Filters& filters, float scale, float padded) {
  const auto found = above("max_upscale", scale, filters.max_upscale);
  return found ? found : above("max_padded", padded, filters.max_padded);
}

}  // namespace facemill::face
