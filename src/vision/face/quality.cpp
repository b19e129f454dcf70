#include "vision/face/quality.h"

#include <numbers>
#include <utility>

#include "core/boxes.h"
#include "core/ramp.h"
#include "ops/face/sharpness.h"
#include "vision/face/framing.h"

namespace facemill::face {
namespace {

constexpr int side = 80;
constexpr Size patch{side, side};
/// The eyes, nose and mouth, without hair or background.
constexpr models::Framing middle{.scale = 0.65F, .upright = false};
constexpr std::size_t patches_per_round = 1024;

std::vector<ops::Clarity> measure(Backend& backend, std::vector<ops::Warp> warps) {
  const auto count = static_cast<Index>(warps.size());
  const Buffer patches = backend.allocate(count * patch.area() * sizeof(float));
  const Buffer columns = backend.allocate(count * (side - 2) * sizeof(ops::Detail));
  const Buffer results = backend.allocate(count * sizeof(ops::Clarity));
  auto* const pixels = static_cast<float*>(patches.get());
  auto* const details = static_cast<ops::Detail*>(columns.get());
  auto* const clarity = static_cast<ops::Clarity*>(results.get());

  for (Index i = 0; i < count; ++i) warps[i].target = {pixels + i * patch.area(), patch, {1, DataType::f32}};
  backend.run(warps);
  backend.run(ops::ColumnDetail{pixels, side, count, details});
  backend.run(ops::Sharpness{details, side, count, clarity});
  return backend.download(clarity, count);
}

/// Rises from 0 through a half at `half`, and reaches 1 at `best`.
float merit_of(float value, float half, float best) {
  const auto curve = [&](float x) { return x * x / (x * x + half * half); };
  return std::min(1.F, curve(value) / curve(best));
}

/// It is a product, so one grave flaw sinks a face. Every factor keeps rising, so that the better of two good
/// shots still wins.
float quality_of(const Face& face, const Pose& pose, const ops::Clarity& clarity) {
  const auto squared_cosine = [](float degrees) {
    return std::pow(std::cos(std::min(std::fabs(degrees), 90.F) * std::numbers::pi_v<float> / 180), 2.F);
  };
  const float frontal =
      squared_cosine(pose.yaw) * squared_cosine(pose.pitch) * squared_cosine(pose.roll * 0.6F);
  const float lit = merit_of(clarity.highlight, 0.25F, 1) * (1 - clarity.burnt);
  return frontal * lit * merit_of(clarity.sharpness, 0.3F, 1) * merit_of(longer_side(face.box), 32, 1024) *
         merit_of(face.eyes_open.value_or(1), 0.12F, 0.3F) * std::lerp(0.2F, 1.F, face.presence.value_or(1));
}

}  // namespace

float eyes_open_of(std::span<const Point> points) {
  const auto opening = [](std::span<const Point> eye) {
    return (length(eye[1] - eye[5]) + length(eye[2] - eye[4])) / std::max(2 * length(eye[0] - eye[3]), 1e-6F);
  };
  return std::min({opening(points.subspan(36, 6)), opening(points.subspan(42, 6)), 1.F});
}

// Each ramp ends where SFace stops gaining from a better face. tests/bench/strangers.py shows the outcome.
float legibility_of(const Face& face) {
  const Pose pose = face.pose.value_or(Pose{});
  return ramp(longer_side(face.box), 16, 48) * ramp(face.sharpness.value_or(1), 0.1F, 0.35F) *
         ramp(face.score.value_or(1), 0.4F, 0.85F) * ramp(std::hypot(pose.yaw, pose.pitch), 90, 30) *
         std::lerp(0.2F, 1.F, ramp(face.presence.value_or(1), 0, 0.9F));
}

void measure_quality(Backend& backend, std::span<Scene> scenes) {
  std::vector<ops::Warp> warps;
  std::vector<Face*> faces;
  const auto finish_round = [&] {
    const std::vector<ops::Clarity> values = measure(backend, std::exchange(warps, {}));
    for (std::size_t i = 0; i < faces.size(); ++i) {
      Face& face = *faces[i];
      face.sharpness = values[i].sharpness;
      if (face.pose) face.quality = quality_of(face, *face.pose, values[i]);
    }
    faces.clear();
  };
  for (Scene& scene : scenes) {
    for (Face& face : scene.faces) {
      const Affine region = scene.from_source * frame_face(face, middle, patch);
      warps.push_back(input_warp(scene.picture, region, patch, {.channels = models::Channels::gray}));
      faces.push_back(&face);
      if (faces.size() == patches_per_round) finish_round();
    }
  }
  if (!faces.empty()) finish_round();
}

}  // namespace facemill::face
