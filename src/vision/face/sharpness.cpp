#include "vision/face/sharpness.h"

#include <utility>

#include "ops/face/sharpness.h"
#include "vision/face/framing.h"

namespace facemill::face {
namespace {

constexpr int side = 80;
constexpr Size patch{side, side};
/// The eyes, nose and mouth, without hair or background.
constexpr models::Framing middle{.scale = 0.65F, .upright = false};
constexpr std::size_t patches_per_round = 1024;

std::vector<float> measure(Backend& backend, std::vector<ops::Warp> warps) {
  const auto count = static_cast<Index>(warps.size());
  const Buffer patches = backend.allocate(count * patch.area() * sizeof(float));
  const Buffer columns = backend.allocate(count * (side - 2) * sizeof(ops::Detail));
  const Buffer results = backend.allocate(count * sizeof(float));
  auto* const pixels = static_cast<float*>(patches.get());
  auto* const details = static_cast<ops::Detail*>(columns.get());
  auto* const sharpness = static_cast<float*>(results.get());

  for (Index i = 0; i < count; ++i) warps[i].target = {pixels + i * patch.area(), patch, {1, DataType::f32}};
  backend.run(warps);
  backend.run(ops::ColumnDetail{pixels, side, count, details});
  backend.run(ops::Sharpness{details, side, count, sharpness});
  return backend.download(sharpness, count);
}

}  // namespace

void measure_sharpness(Backend& backend, std::span<Scene> scenes) {
  std::vector<ops::Warp> warps;
  std::vector<Face*> faces;
  const auto finish_round = [&] {
    const std::vector<float> values = measure(backend, std::exchange(warps, {}));
    for (std::size_t i = 0; i < faces.size(); ++i) faces[i]->sharpness = values[i];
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
