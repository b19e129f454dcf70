#include "train/objective.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/cure.h"
#include "core/error.h"
#include "engine/tensor/contract.h"
#include "engine/tensor/spatial.h"
#include "ops/face/class_maps.h"
#include "ops/graph/reductions.h"

namespace facemill::train {
namespace {

using tensor::ConstView;

/// The fourth root of each class's rarity: full balance would buy recall with far more precision.
/// The mean over all pixels is 1.
std::vector<float> balancing_weights(const LabelledSet& labelled) {
  const std::vector<float> shares = labelled.class_shares();
  std::vector<float> weights(shares.size());
  std::transform(shares.begin(), shares.end(), weights.begin(),
                 [](float share) { return std::pow(share, -0.25F); });
  const float mean = std::inner_product(shares.begin(), shares.end(), weights.begin(), 0.F) /
                     std::accumulate(shares.begin(), shares.end(), 0.F);
  for (float& weight : weights) weight /= mean;
  return weights;
}

class MaskObjective final : public Objective {
 public:
  MaskObjective(Backend& backend, int classes, const Partners& partners, const std::vector<float>& weights)
      : backend_(backend), counts_(classes) {
    if (!partners.empty())
      partners_ = backend.upload(std::vector<std::uint8_t>(partners.begin(), partners.end()));
    if (!weights.empty()) class_weights_ = tensor::upload(backend, {{classes}, weights});
  }

  void find_loss(const tensor::Loss& loss, const ConstView& output,
                 std::span<const Example> examples) override {
    const auto [labels, weights] = draw_labels(output.shape, examples);
    tensor::log_loss(backend_, loss, output, {labels, weights});
  }

  void tally(const ConstView& output, std::span<const Example> examples) override {
    const std::vector<float> answers = pick_classes(output);
    const std::vector<float> labels =
        tensor::download(backend_, draw_labels(output.shape, examples).first).values;
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (labels[i] < 0) continue;
      ++counts_[static_cast<std::size_t>(labels[i])].labelled;
      const auto answer = static_cast<std::size_t>(answers[i]);
      if (answer >= counts_.size()) continue;  // A padding channel wins only if training has diverged.
      ++counts_[answer].answered;
      if (answers[i] == labels[i]) ++counts_[answer].right;
    }
  }

  Score take_score() override {
    double sum = 0;
    int present = 0;
    for (const Counts& count : std::span(counts_).subspan(1)) {
      if (count.labelled == 0) continue;
      sum += 2 * static_cast<double>(count.right) / static_cast<double>(count.labelled + count.answered);
      ++present;
    }
    std::fill(counts_.begin(), counts_.end(), Counts{});
    return present == 0 ? Score{} : Score{.f1 = static_cast<float>(sum / present)};
  }

 private:
  struct Counts {
    Index labelled = 0;
    Index answered = 0;
    Index right = 0;
  };

  /// Each pixel's class and, if classes have weights, its weight.
  std::pair<tensor::Array, tensor::Array> draw_labels(const Shape& output,
                                                      std::span<const Example> examples) {
    const Shape pixels{output[0], output[1], output[2]};
    const tensor::Array labels = tensor::allocate(backend_, pixels);
    const tensor::Array weights = class_weights_ ? tensor::allocate(backend_, pixels) : tensor::Array{};
    const auto* partners = static_cast<const std::uint8_t*>(partners_.get());
    draw_examples(backend_, examples, [&](Index image, const Augmented& augmented) {
      return ops::AugmentMask{.labels = labels.slice(0, image, 1).data,
                              .weights = weights ? weights.slice(0, image, 1).data : nullptr,
                              .size = tensor::image_size(output),
                              .source = augmented.sample->mask.pixels,
                              .to_source = augmented.to_sample,
                              .stencil = augmented.stencil,
                              .renumbering = augmented.mirrored ? partners : nullptr,
                              .class_weights = class_weights_.data};
    });
    return {labels, weights};
  }

  std::vector<float> pick_classes(const ConstView& logits) {
    if (logits.shape[3] == 1) {
      std::vector<float> classes = tensor::download(backend_, logits).values;
      for (float& value : classes) value = value > 0 ? 1 : 0;
      return classes;
    }
    const tensor::Array classes = tensor::allocate(backend_, {logits.shape.elements(0, 3)});
    backend_.run(ops::Reduce{tensor::operand(classes), tensor::operand(logits),
                             ops::Lines::along(logits.shape, 3, 4), ops::Reduction::arg_max});
    return tensor::download(backend_, classes).values;
  }

  Backend& backend_;
  Buffer partners_;
  tensor::Array class_weights_;
  std::vector<Counts> counts_;  ///< By class.
};

class HeatmapObjective final : public Objective {
 public:
  HeatmapObjective(Backend& backend, Size input, Partners partners)
      : backend_(backend), input_(input), partners_(std::move(partners)) {}

  void find_loss(const tensor::Loss& loss, const ConstView& output,
                 std::span<const Example> examples) override {
    constexpr float sigma = 1.5F;  // In cells of the maps.
    const Size maps = tensor::image_size(output.shape);
    std::vector<Point> points;
    for (const Example& example : examples) {
      const Affine to_maps = Affine::stretching(input_, maps) * example.to_sample.inverse();
      for (int k = 0; k < output.shape[3]; ++k)
        points.push_back(to_maps(example.sample->points[example.mirrored ? partners_[k] : k]));
    }
    const Buffer on_device = backend_.upload(points);
    const tensor::Array target = tensor::allocate(backend_, output.shape);
    backend_.run(ops::DrawHeatmaps{target.data, static_cast<const Point*>(on_device.get()),
                                   static_cast<int>(output.shape[0]), maps, static_cast<int>(output.shape[3]),
                                   sigma});
    tensor::mean_squared_loss(backend_, loss, output, target);
  }

  void tally(const ConstView& output, std::span<const Example> examples) override {
    const Affine to_input = Affine::stretching(tensor::image_size(output.shape), input_);
    const std::vector<Point> peaks = find_peaks(output);
    auto peak = peaks.begin();
    for (const Example& example : examples)
      for (const Point label : example.sample->points) distances_ += length(to_input(*peak++) - label);
    points_ += std::ssize(peaks);
  }

  Score take_score() override {
    const double mean = std::exchange(distances_, 0) / static_cast<double>(std::exchange(points_, 0));
    return {.error = static_cast<float>(mean)};
  }

 private:
  std::vector<Point> find_peaks(const ConstView& output) {
    const Index count = output.shape[0] * output.shape[3];
    const Buffer buffer = backend_.allocate(count * sizeof(Point));
    auto* peaks = static_cast<Point*>(buffer.get());
    std::vector<ops::FindPeaks> jobs;
    for (Index image = 0; image < output.shape[0]; ++image) {
      const ops::Maps maps{output.slice(0, image, 1).data, tensor::image_size(output.shape),
                           static_cast<int>(output.shape[3]), false};
      jobs.push_back({maps, peaks + image * maps.count});
    }
    backend_.run(jobs);
    return backend_.download(peaks, count);
  }

  Backend& backend_;
  Size input_;
  Partners partners_;
  double distances_ = 0;
  Index points_ = 0;
};

}  // namespace

std::unique_ptr<Objective> make_objective(Backend& backend, const LabelledSet& labelled, Size input,
                                          const Partners& partners, const Settings& settings) {
  if (!labelled.has_masks()) return std::make_unique<HeatmapObjective>(backend, input, partners);
  const auto classes = static_cast<int>(labelled.classes.size());
  if (settings.weighting == Settings::Weighting::given && std::ssize(settings.class_weights) != classes) {
    throw UsageError(with_cure(fmt::format("expected one weight for each of the {} classes, not {}", classes,
                                           settings.class_weights.size()),
                               Cure::fix_class_weights));
  }
  const bool balances = settings.weighting == Settings::Weighting::automatic;
  return std::make_unique<MaskObjective>(backend, classes, partners,
                                         balances ? balancing_weights(labelled) : settings.class_weights);
}

}  // namespace facemill::train
