#include "vision/people/embedder.h"

#include <fmt/format.h>

#include <utility>

#include "core/error.h"
#include "vision/face/alignment.h"
#include "vision/face/outputs.h"
#include "vision/picture/layer.h"

namespace facemill::people {
namespace {

constexpr std::size_t crops_per_round = 512;

}  // namespace

Embedder::Embedder(Backend& backend, std::shared_ptr<const models::Model> model)
    : backend_(backend), model_(std::move(model)), network_(backend, model_->graph) {}

Affine Embedder::region_of(const face::Scene& scene, const face::Face& face) const {
  const models::Manifest::Input& input = manifest().input;
  const face::FivePoints five = face::five_points(face).value();
  const Affine to_crop = input.alignment == models::Template::dlib
                             ? face::align_dlib(face::ibug_points(face), input.size)
                         : input.alignment == models::Template::ffhq ? face::align_ffhq(five, input.size)
                                                                     : face::align_arcface(five, input.size);
  if (!std::isnormal(to_crop.scale()))
    throw InputError("bad_landmarks", fmt::format("the points of face {} coincide", face.id));
  return scene.from_source * to_crop.inverse();
}

std::vector<Embedding> Embedder::embed(std::span<const face::Scene> scenes) {
  const models::Manifest::Input& input = manifest().input;
  std::vector<Embedding> embeddings;
  std::vector<ops::Warp> warps;
  for (const face::Scene& scene : scenes) {
    for (const face::Face& face : scene.faces) {
      warps.push_back(face::input_warp(scene.picture, region_of(scene, face), input.size, input));
      if (warps.size() == crops_per_round) embed_round(std::exchange(warps, {}), embeddings);
    }
  }
  if (!warps.empty()) embed_round(warps, embeddings);
  return embeddings;
}

void Embedder::embed_round(std::span<const ops::Warp> warps, std::vector<Embedding>& embeddings) {
  const NetworkOutputs outputs = network_.run(warps);
  const face::Outputs first = outputs.samples.front();
  const std::size_t index = manifest().output.index;
  const std::size_t length = index < first.size() ? first[index].shape.elements() : 0;
  if (length < 2 || length > max_embedding_length) {
    throw ModelError(fmt::format("{}: output {} has {} numbers, where an embedding has 2 to {}",
                                 manifest().name, index, length, max_embedding_length));
  }
  const std::vector<float> all = backend_.download(first[index].data, length * warps.size());
  for (std::size_t start = 0; start < all.size(); start += length) {
    if (!normalise(embeddings.emplace_back(&all[start], &all[start] + length)))
      throw InputError(
          "no_embedding",
          fmt::format("{} gives a face only zeros or numbers that are not finite", manifest().name));
  }
}

std::vector<Image> Embedder::thumbnails(std::span<const face::Scene> scenes, Size size) {
  const Affine to_input = Affine::stretching(size, manifest().input.size);
  std::vector<picture::Rendering> renderings;
  for (const face::Scene& scene : scenes) {
    for (const face::Face& face : scene.faces)
      renderings.push_back(
          {{scene.picture, region_of(scene, face) * to_input}, size, {1, DataType::u8}, true});
  }
  return backend_.download(picture::render(backend_, renderings));
}

}  // namespace facemill::people
