#include "vision/detect/renditions.h"

#include <algorithm>

#include "core/boxes.h"
#include "vision/picture/blend.h"
#include "vision/picture/smooth.h"

namespace facemill::face {

namespace {

using picture::Layer;

constexpr Size thumbnail{64, 64};
/// A picture whose levels span more than this share of their range is left as it is.
constexpr float faded_span = 0.6F;
/// A whole panorama is at least twice as wide as it is tall.
constexpr float panorama_proportion = 1.95F;

/// A black picture for the scene's, in the same colours.
Picture blank_for(Backend& backend, const Picture& model, Size size, DataType type) {
  Picture blank = picture::allocate_like(backend, model, size, {model.pixels.format.colour_channels(), type});
  backend.zero(bytes_of(blank));
  return blank;
}

/// Networks see a picture on white. This adds it without opacity, and on black, where white ink shows.
void add_unveiled(Backend& backend, std::vector<Rendition>& renditions) {
  std::vector<picture::Blending> blendings;
  for (std::size_t i = 0, count = renditions.size(); i < count; ++i) {
    const Scene scene = renditions[i].scene;
    const Pixels& pixels = scene.picture.pixels;
    if (!pixels.format.has_alpha()) continue;
    for (const ops::BlendMode mode : {ops::BlendMode::hue, ops::BlendMode::atop}) {
      const Picture opaque = blank_for(backend, scene.picture, pixels.size, pixels.format.type);
      blendings.push_back({.target = opaque, .top = Layer::exact(scene.picture), .mode = mode});
      renditions.push_back({renditions[i].original, {opaque, scene.from_source}});
    }
  }
  picture::blend(backend, blendings);
}

/// Spreads each channel over the whole range. Nothing if that would change little, or the picture is flat.
std::optional<ops::Tint> stretch_for(const Pixels& small) {
  ops::Tint tint;
  std::array<float, 3> spans{};
  std::vector<float> values(small.size.area());
  for (int c = 0; c < 3; ++c) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = small.row<float>(0)[3 * i + c];
    // A white border or a caption does not count.
    const auto low = values.begin() + std::ssize(values) / 50;
    const auto high = values.end() - 1 - std::ssize(values) / 50;
    std::nth_element(values.begin(), low, values.end());
    std::nth_element(low + 1, high, values.end());
    spans[c] = *high - *low;
    tint.gain[c] = 0.9F / std::max(spans[c], 1e-3F);
    tint.offset[c] = 0.05F - *low * tint.gain[c];
  }
  const float widest = *std::max_element(spans.begin(), spans.end());
  return widest > 1e-4F && widest < faded_span ? std::optional(tint) : std::nullopt;
}

/// Pixels spread over each rendition, on white and unfiltered, taken `aside` pixels to the right.
std::vector<Image> samples_of(Backend& backend, const std::vector<Rendition>& renditions, float aside = 0) {
  std::vector<picture::Rendering> samplings;
  for (const Rendition& rendition : renditions) {
    const Picture& whole = rendition.scene.picture;
    samplings.push_back(
        {{whole, Affine::translation({aside, 0}) * Affine::stretching(thumbnail, whole.pixels.size),
          ops::Filter::nearest},
         thumbnail,
         {3, DataType::f32}});
  }
  return backend.download(picture::render(backend, samplings));
}

/// From one dot of a print to the next, in pixels. Nothing unless most pixels are ink or paper, in quick
/// turns.
std::optional<float> dot_pitch(const Pixels& here, const Pixels& beside) {
  float step = 0;
  float extremes = 0;
  const Index count = here.size.area() * 3;
  for (Index i = 0; i < count; ++i) {
    const float value = here.row<float>(0)[i];
    step += std::fabs(value - beside.row<float>(0)[i]) / static_cast<float>(count);
    extremes += std::fabs(2 * value - 1) / static_cast<float>(count);
  }
  if (step < 0.1F || extremes < 0.6F) return {};
  return 1.4F * extremes / step;
}

void add_softened(Backend& backend, std::vector<Rendition>& renditions) {
  const std::vector<Image> here = samples_of(backend, renditions);
  const std::vector<Image> beside = samples_of(backend, renditions, 1);
  for (std::size_t i = 0; i < here.size(); ++i) {
    const std::optional<float> pitch = dot_pitch(here[i].pixels, beside[i].pixels);
    if (!pitch) continue;
    const Scene scene = renditions[i].scene;
    const picture::Blurring blurring{scene.picture, 0.5F * *pitch};
    const picture::Rendering soft{picture::blur(backend, {&blurring, 1}).front(), scene.picture.pixels.size,
                                  scene.picture.pixels.format};
    renditions.push_back(
        {renditions[i].original, {picture::render(backend, {&soft, 1}).front(), scene.from_source}});
  }
}

void add_stretched(Backend& backend, std::vector<Rendition>& renditions) {
  const std::vector<Image> samples = samples_of(backend, renditions);
  std::vector<picture::Blending> blendings;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const std::optional<ops::Tint> tint = stretch_for(samples[i].pixels);
    if (!tint) continue;
    const Scene scene = renditions[i].scene;
    const Picture stretched = blank_for(backend, scene.picture, scene.picture.pixels.size, DataType::u8);
    // On white, as the samples were.
    if (scene.picture.pixels.format.has_alpha())
      blendings.push_back({.target = stretched, .top = Layer::solid(picture::white), .tint = *tint});
    blendings.push_back({.target = stretched,
                         .top = Layer::exact(scene.picture),
                         .mode = ops::BlendMode::atop,
                         .tint = *tint});
    renditions.push_back({renditions[i].original, {stretched, scene.from_source}});
  }
  picture::blend(backend, blendings);
}

void add_seams(Backend& backend, std::vector<Rendition>& renditions) {
  std::vector<picture::Blending> blendings;
  for (std::size_t i = 0, count = renditions.size(); i < count; ++i) {
    const Scene scene = renditions[i].scene;
    const auto [width, height] = scene.picture.pixels.size;
    if (static_cast<float>(width) < panorama_proportion * static_cast<float>(height)) continue;
    const int half = static_cast<int>(ceil_div(height, 2));
    const Picture joined =
        blank_for(backend, scene.picture, {2 * half, height}, scene.picture.pixels.format.type);
    for (const int left : {0, half}) {
      const auto shift = static_cast<float>(left == 0 ? width - half : -half);
      Box part = frame_of({half, height});
      part.x += static_cast<float>(left);
      blendings.push_back({.target = joined,
                           .top = Layer::exact(scene.picture).through(Affine::translation({shift, 0})),
                           .within = part});
    }
    renditions.push_back({renditions[i].original,
                          {joined, Affine::translation({static_cast<float>(half), 0}) * scene.from_source},
                          true});
  }
  picture::blend(backend, blendings);
}

}  // namespace

std::vector<Rendition> renditions_of(Backend& backend, std::span<const Scene> scenes) {
  std::vector<Rendition> renditions;
  for (const Scene& scene : scenes)
    renditions.push_back({renditions.size(), {scene.picture, scene.from_source}});
  add_unveiled(backend, renditions);
  add_softened(backend, renditions);
  add_stretched(backend, renditions);
  add_seams(backend, renditions);
  return renditions;
}

}  // namespace facemill::face
