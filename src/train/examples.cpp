#include "train/examples.h"

#include <algorithm>
#include <numeric>

#include "picture/layer.h"
#include "train/random.h"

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

constexpr std::array luma{0.299F, 0.587F, 0.114F};

Affine random_map(Size size, float strength, bool mirrored, Random& random) {
  const Box frame = picture::frame_of(size);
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

/// By class: how many times an epoch shows a picture that has it. That grows with the root of its rarity.
std::vector<int> class_repeats(const Survey& survey) {
  constexpr float common_share = 0.4F;
  constexpr int most_repeats = 4;
  std::vector<int> repeats;
  for (std::size_t c = 0; c < survey.classes.size(); ++c) {
    const auto having =
        std::count_if(survey.pictures.begin(), survey.pictures.end(),
                      [&](const LabelledPicture& picture) { return picture.class_pixels[c] > 0; });
    const float share =
        static_cast<float>(std::max<Index>(having, 1)) / static_cast<float>(survey.pictures.size());
    repeats.push_back(
        std::clamp(static_cast<int>(std::lround(std::sqrt(common_share / share))), 1, most_repeats));
  }
  return repeats;
}

}  // namespace

Curriculum::Curriculum(const Survey& survey, const DataSet& data, const Settings& settings, bool mirror)
    : data_(data), settings_(settings), mirror_(mirror) {
  const std::vector<bool> held_out = choose_validation(survey.pictures.size(), settings);
  const std::vector<int> repeats = class_repeats(survey);
  for (int i = 0; i < std::ssize(data.samples); ++i) {
    const Sample& sample = data.samples[i];
    if (held_out[sample.source]) {
      validation_.push_back({&sample});
      continue;
    }
    int times = 1;
    for (std::size_t c = 0; c < repeats.size(); ++c) {
      if (survey.pictures[sample.source].class_pixels[c] > 0) times = std::max(times, repeats[c]);
    }
    epoch_.insert(epoch_.end(), times, i);
  }
}

int Curriculum::sample_at(Index position) {
  if (const Index epoch = position / std::ssize(epoch_); epoch != shuffled_epoch_) {
    shuffled_ = epoch_;
    Random(settings_.seed, Random::Use::order, epoch).shuffle(shuffled_);
    shuffled_epoch_ = epoch;
  }
  return shuffled_[position % std::ssize(epoch_)];
}

std::vector<Example> Curriculum::examples(int step) {
  Random random(settings_.seed, Random::Use::augmentation, step);
  std::vector<Example> batch(settings_.batch);
  Index position = Index{step - 1} * settings_.batch;
  for (Example& example : batch) {
    example.sample = &data_.samples[sample_at(position++)];
    example.mirrored = random.within(1) < 0 && mirror_;
    example.to_sample = random_map(data_.input, settings_.augmentation, example.mirrored, random);
    example.colours = random_colours(settings_.augmentation, random);
  }
  return batch;
}

void write_inputs(Backend& backend, const tensor::View& input, std::span<const Example> examples,
                  const DataSet& data, const models::Manifest::Input& wanted) {
  std::vector<ops::AugmentPicture> jobs;
  for (const Example& example : examples) {
    jobs.push_back({.out = input.slice(0, std::ssize(jobs), 1).data,
                    .size = data.input,
                    .channels = static_cast<int>(input.shape[3]),
                    .source = example.sample->picture.pixels,
                    .to_source = data.to_stored * example.to_sample,
                    .jitter = example.colours,
                    .to_input = to_numbers(wanted)});
  }
  backend.run(jobs);
}

}  // namespace facemill::train
