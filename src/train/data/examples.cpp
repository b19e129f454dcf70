#include "train/data/examples.h"

#include <algorithm>
#include <numeric>

#include "core/boxes.h"
#include "vision/picture/layer.h"

namespace facemill::train {
namespace {

/// The most that an augmentation of strength 1 changes, either way. Factors are given as their logarithms.
namespace reach {
constexpr float radians = 0.3F;
constexpr float zoom = 0.25F;
constexpr float aspect = 0.08F;
constexpr float shift = 0.08F;  ///< In sides of the input.
constexpr float saturation = 0.35F;
constexpr float contrast = 0.25F;
constexpr float brightness = 0.25F;
constexpr float tint = 0.1F;
}  // namespace reach

/// A class is rare if a smaller share of the pictures has it.
constexpr float rare_share = 0.15F;
constexpr float common_share = 0.4F;
constexpr int most_repeats = 4;

constexpr std::array luma{0.299F, 0.587F, 0.114F};

Affine random_map(Size size, float strength, bool mirrored, Random& random) {
  const Box frame = frame_of(size);
  const float zoom = std::exp(random.within(strength * reach::zoom));
  const float aspect = std::exp(random.within(strength * reach::aspect));
  const float angle = random.within(strength * reach::radians);
  const Point shift{random.within(strength * reach::shift) * frame.width,
                    random.within(strength * reach::shift) * frame.height};
  return Affine::translation(frame.centre() + shift) * Affine::rotation(angle) *
         Affine::scaling((mirrored ? -zoom : zoom) * aspect, zoom / aspect) *
         Affine::translation(frame.centre() * -1);
}

ops::ColourMatrix random_colours(float strength, Random& random) {
  const float saturation = std::exp(random.within(strength * reach::saturation));
  const float contrast = std::exp(random.within(strength * reach::contrast));
  const float brightness = std::exp(random.within(strength * reach::brightness));
  ops::ColourMatrix matrix{};
  for (int out = 0; out < 3; ++out) {
    const float gain = brightness * std::exp(random.within(strength * reach::tint));
    for (int in = 0; in < 3; ++in)
      matrix[out][in] = gain * contrast * ((in == out ? saturation : 0) + (1 - saturation) * luma[in]) / 255;
    matrix[out][3] = gain * (1 - contrast) / 2;
  }
  return matrix;
}

ops::ColourMatrix to_numbers(const models::Manifest::Input& wanted) {
  const bool grey = wanted.channels == models::Channels::gray;
  ops::ColourMatrix matrix{};
  for (int out = 0; out < (grey ? 1 : 3); ++out) {
    const int taken = wanted.channels == models::Channels::bgr ? 2 - out : out;
    for (int in = 0; in < 3; ++in)
      matrix[out][in] = (grey ? luma[in] : in == taken ? 1.F : 0.F) / wanted.std[out];
    matrix[out][3] = -wanted.mean[out] / wanted.std[out];
  }
  return matrix;
}

/// By picture, so that two faces of one photo are never on different sides. Training keeps at least one.
std::vector<bool> choose_validation(std::size_t pictures, const Settings& settings) {
  std::vector<int> order(pictures);
  std::iota(order.begin(), order.end(), 0);
  Random(settings.seed, Random::Use::split).shuffle(order);
  const Index wanted = std::max<Index>(1, std::lround(settings.validation * static_cast<float>(pictures)));
  order.resize(settings.validation > 0 ? std::min(wanted, std::ssize(order) - 1) : 0);
  std::vector<bool> held_out(pictures);
  for (const int picture : order) held_out[picture] = true;
  return held_out;
}

Box random_box(Size size, Random& random) {
  const Box frame = frame_of(size);
  const float width = random.uniform(0.3F, 0.7F) * frame.width;
  const float height = random.uniform(0.3F, 0.7F) * frame.height;
  return {frame.x + random.uniform(0, frame.width - width),
          frame.y + random.uniform(0, frame.height - height), width, height};
}

}  // namespace

BatchSampler::BatchSampler(const LabelledSet& labelled, const DataSet& data, const Settings& settings,
                           bool mirror)
    : data_(data), settings_(settings), mirror_(mirror) {
  const std::vector<bool> held_out = choose_validation(labelled.pictures.size(), settings);
  std::vector<int> training;
  for (int i = 0; i < std::ssize(data.samples); ++i) {
    if (held_out[data.samples[i].source]) {
      validation_.push_back({{&data.samples[i]}});
    } else {
      training.push_back(i);
    }
  }
  // An epoch shows a sample more often by the root of its rarest class's rarity.
  std::vector<int> times(data.samples.size(), 1);
  for (int label = 1; label < std::ssize(labelled.classes); ++label) {
    RareClass rare{label};
    std::copy_if(training.begin(), training.end(), std::back_inserter(rare.samples),
                 [&](int i) { return labelled.pictures[data.samples[i].source].class_pixels[label] > 0; });
    const float share = static_cast<float>(rare.samples.size()) / static_cast<float>(training.size());
    if (share == 0 || share >= rare_share) continue;
    const int repeats =
        std::min(static_cast<int>(std::lround(std::sqrt(common_share / share))), most_repeats);
    for (const int i : rare.samples) times[i] = std::max(times[i], repeats);
    rare_classes_.push_back(std::move(rare));
  }
  for (const int i : training) epoch_.insert(epoch_.end(), times[i], i);
}

/// A patch lands near where it was in its own picture, so that on face crops a hat stays on the head.
void BatchSampler::add_patches(Example& example, Random& random) const {
  const float strength = settings_.augmentation;
  const auto paste = [&](int from, const Box& box, int label, float recolouring) {
    const Sample& sample = data_.samples[from];
    example.patches.push_back({&sample,
                               random_map(data_.input, strength / 4, false, random) * example.to_sample,
                               example.mirrored,
                               random_colours(recolouring, random),
                               {sample.mask.pixels, box, label}});
  };
  if (random.chance(settings_.paste)) {
    const int from = random.pick(epoch_);
    paste(from, random_box(data_.input, random), -1, strength);
  }
  if (!rare_classes_.empty() && random.chance(settings_.paste)) {
    // A few examples must stand for a whole class, so they are varied more.
    const RareClass& rare = random.pick(rare_classes_);
    paste(random.pick(rare.samples), {}, rare.label, 2 * strength);
  }
}

int BatchSampler::sample_at(Index position) {
  if (const Index epoch = position / std::ssize(epoch_); epoch != shuffled_epoch_) {
    shuffled_ = epoch_;
    Random(settings_.seed, Random::Use::order, epoch).shuffle(shuffled_);
    shuffled_epoch_ = epoch;
  }
  return shuffled_[position % std::ssize(epoch_)];
}

std::vector<Example> BatchSampler::examples(int step) {
  Random random(settings_.seed, Random::Use::augmentation, step);
  std::vector<Example> batch(settings_.batch);
  Index position = Index{step - 1} * settings_.batch;
  for (Example& example : batch) {
    example.sample = &data_.samples[sample_at(position++)];
    example.mirrored = random.chance(0.5F) && mirror_;
    example.to_sample = random_map(data_.input, settings_.augmentation, example.mirrored, random);
    example.colours = random_colours(settings_.augmentation, random);
    if (example.sample->mask.owner && settings_.augmentation > 0) add_patches(example, random);
  }
  return batch;
}

void write_inputs(Backend& backend, const tensor::View& input, std::span<const Example> examples,
                  const DataSet& data, const models::Manifest::Input& wanted) {
  draw_examples(backend, examples, [&](Index image, const Augmented& augmented) {
    return ops::AugmentPicture{.out = input.slice(0, image, 1).data,
                               .size = data.input,
                               .channels = static_cast<int>(input.shape[3]),
                               .source = augmented.sample->picture.pixels,
                               .to_source = data.to_stored * augmented.to_sample,
                               .stencil = augmented.stencil,
                               .jitter = augmented.colours,
                               .to_input = to_numbers(wanted)};
  });
}

}  // namespace facemill::train
