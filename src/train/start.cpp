#include "train/start.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/cure.h"
#include "core/error.h"
#include "core/paths.h"
#include "engine/import/load.h"
#include "train/network/architecture.h"
#include "train/network/import.h"
#include "vision/models/catalog.h"

namespace facemill::train {
namespace {

constexpr int longest_default_side = 256;
constexpr Size default_face_size{128, 128};

/// Logits start at the classes' own frequencies. From zero, the first steps would teach every feature to
/// stand for the largest class, and a small network does not recover from that.
Head head_for(const LabelledSet& labelled) {
  if (!labelled.has_masks()) return {Head::Kind::heatmaps, std::vector<float>(labelled.points)};
  std::vector<float> logits = labelled.class_shares();
  for (float& logit : logits) logit = std::log(logit);
  if (logits.size() == 2) logits = {logits[1] - logits[0]};
  return {Head::Kind::logits, logits};
}

/// About that of the picture of median proportions, shrunk if it is large.
Size default_size(const LabelledSet& labelled) {
  if (!labelled.has_masks()) return default_face_size;
  std::vector<Size> sizes;
  for (const LabelledPicture& picture : labelled.pictures) sizes.push_back(picture.size);
  std::stable_sort(sizes.begin(), sizes.end(),
                   [](Size a, Size b) { return Index{a.width} * b.height < Index{b.width} * a.height; });
  const Size median = sizes[sizes.size() / 2];
  const double factor = std::min(1.0, double{longest_default_side} / std::max(median.width, median.height));
  const auto fitted = [&](int side) {
    return std::max(1, static_cast<int>(std::lround(side * factor / unet_multiple))) * unet_multiple;
  };
  return {fitted(median.width), fitted(median.height)};
}

Start built_in(const LabelledSet& labelled, const Settings& settings, Random& random) {
  const Size size = settings.size.value_or(default_size(labelled));
  if (size.width % unet_multiple != 0 || size.height % unet_multiple != 0)
    throw UsageError(with_cure(fmt::format("the built-in network takes multiples of {}", unet_multiple),
                               Cure::other_size));
  return {.model = unet(size, settings.width, head_for(labelled), random),
          .manifest = {.input = {.size = size, .mean = {0.5F, 0.5F, 0.5F}, .std = {0.25F, 0.25F, 0.25F}}},
          .identity = fmt::format("the built-in U-Net of --width {}", settings.width),
          .rate = 3e-3F,
          .weight_decay = 0.1F};
}

/// A file without a manifest takes colours from 0 to 1, and has its maps first among its outputs.
models::Manifest manifest_of(const std::string& model) {
  if (model.ends_with(".onnx") || model.ends_with(".tflite")) {
    const std::string file(file_of(model));
    return {.name = file, .path = model, .weights = {.file = file}};
  }
  models::Manifest manifest = models::find_manifest(model);
  using enum models::Decoder;
  const models::Decoder decoder = manifest.output.decoder;
  if (decoder != heatmaps && decoder != probabilities && decoder != logits) {
    throw ModelError(fmt::format(
        "{}: cannot be fine-tuned: only a network that puts out class maps or heat maps can", model));
  }
  return manifest;
}

Size input_size(const models::Manifest& base, const net::Graph& graph, const LabelledSet& labelled) {
  if (base.input.size.area() > 0) return base.input.size;
  const Shape declared = graph.inputs.empty() ? Shape{} : graph.inputs[0].declared;
  return declared.rank() == 4 && declared[1] > 0 && declared[2] > 0 ? tensor::image_size(declared)
                                                                    : default_size(labelled);
}

Start fine_tuned(const LabelledSet& labelled, const Settings& settings, Random& random) {
  const models::Manifest base = manifest_of(settings.from);
  const models::WeightsFile file = models::read_weights(base);
  const net::Graph graph = net::load_graph(file.bytes, file.path, net::InputLayout::nhwc);
  const Size size = settings.size.value_or(input_size(base, graph, labelled));
  Start start{
      .model = import_model(graph, size, base.output.index),
      .manifest = {.summary = "Fine-tuned from " + base.name, .licence = base.licence, .input = base.input},
      .identity = "the weights with sha256 " + models::sha256(file.bytes),
      .rate = 3e-4F};
  start.manifest.input.size = size;
  start.manifest.input.multiple = 0;
  if (start.model.values[0].channels() == 1) start.manifest.input.channels = models::Channels::gray;
  if (base.output.decoder == models::Decoder::heatmaps) start.face_framing = base.input.framing;
  fit_head(start.model, head_for(labelled), random);
  return start;
}

}  // namespace

std::string find_base_weights(const Settings& settings) {
  return settings.from.empty() ? "" : models::find_weights(manifest_of(settings.from)).value_or("");
}

Start choose_start(const LabelledSet& labelled, const Settings& settings) {
  Random random(settings.seed, Random::Use::weights);
  Start start =
      settings.from.empty() ? built_in(labelled, settings, random) : fine_tuned(labelled, settings, random);
  start.manifest.role = labelled.has_masks() ? models::Role::segmenter : models::Role::landmarker;
  start.manifest.output = {
      .decoder = labelled.has_masks() ? models::Decoder::logits : models::Decoder::heatmaps,
      .classes = labelled.classes,
      .points = labelled.points};
  return start;
}

}  // namespace facemill::train
