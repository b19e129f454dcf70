#include "train/train.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <numbers>

#include "core/cure.h"
#include "core/error.h"
#include "core/system/file.h"
#include "core/system/file_system.h"
#include "core/system/publish.h"
#include "train/checkpoint.h"
#include "train/network/export.h"
#include "train/network/learner.h"
#include "train/objective.h"
#include "train/start.h"
#include "vision/models/catalog.h"

namespace facemill::train {
namespace {

namespace fs = std::filesystem;

/// Finds out before the work, and not after it, whether its results can be kept.
void check_outputs(const Paths& paths, const Settings& settings) {
  const std::string base_weights = find_base_weights(settings);
  const bool resumes = settings.resume && exists(paths.checkpoint);
  for (const std::string& path : {paths.manifest, paths.weights, paths.checkpoint}) {
    if (is_same_file(path, settings.from) || is_same_file(path, base_weights))
      throw UsageError(with_cure(path + " is the model to start from", Cure::other_output));
    if (exists(path) && !resumes && !settings.replace) {
      throw UsageError(
          with_cure(path + " exists", exists(paths.checkpoint) ? Cure::resume_or_replace : Cure::replace));
    }
  }
  fs::path folder = fs::absolute(paths.manifest).parent_path();
  while (!fs::exists(folder)) folder = folder.parent_path();
  if (!fs::is_directory(folder) || access(folder.c_str(), W_OK) != 0)
    throw FatalError(fmt::format("{}: cannot write in {}", paths.manifest, folder.string()));
}

LabelledSet checked_set(const Settings& settings, const Observer& observer) {
  LabelledSet labelled = read_labelled_set(settings, observer);
  const bool given = settings.weighting != Settings::Weighting::none || settings.ignored_label ||
                     settings.framing == Settings::Framing::picture;
  if (given && !labelled.has_masks())
    throw UsageError(
        with_cure("some settings are for masks, and this data has points", Cure::drop_mask_options));
  return labelled;
}

/// The share of the full learning rate: it rises over the first steps, and falls to zero along a cosine.
float schedule(int step, int steps) {
  const int warm_up = std::clamp(steps / 20, 1, 200);
  const double rise = std::min(1.0, static_cast<double>(step) / warm_up);
  return static_cast<float>(rise * (1 + std::cos(std::numbers::pi * (step - 1) / steps)) / 2);
}

/// Joining the floats themselves would inline code of fmt 9 that GCC 13 wrongly warns of.
std::string spell_list(const std::vector<float>& numbers) {
  std::string list;
  for (const float number : numbers) list += fmt::format("{}{:g}", list.empty() ? "" : ",", number);
  return "[" + list + "]";
}

class Run {
 public:
  Run(Backend& backend, const Settings& settings, const Observer& observer)
      : backend_(backend),
        settings_(settings),
        observer_(observer),
        labelled_(checked_set(settings, observer)),
        start_(choose_start(labelled_, settings)),
        data_(load_data_set(backend, labelled_, start_.manifest.input.size, start_.face_framing, settings,
                            observer)),
        partners_(choose_partners(labelled_, data_, settings, observer)),
        sampler_(labelled_, data_, settings, partners_.has_value()),
        objective_(make_objective(backend, labelled_, data_.input, partners_.value_or(Partners{}), settings)),
        learner_(backend, start_.model, settings.batch),
        adam_{.rate = settings.rate.value_or(start_.rate),
              .square_decay = 0.99F,
              .weight_decay = settings.weight_decay.value_or(start_.weight_decay)} {
    describe();
  }

  int step() const { return step_; }

  void resume(const std::string& path) {
    const Checkpoint checkpoint = read_checkpoint(path);
    for (const auto& [name, value] : course()) {
      const auto was = checkpoint.run.find(name);
      if (was == checkpoint.run.end() || was->second == value) continue;
      throw UsageError(
          fmt::format("{}: cannot resume: {} was {}, and is now {}", path, name, was->second, value));
    }
    if (checkpoint.step > settings_.steps)
      throw UsageError(with_cure(
          fmt::format("{}: cannot resume: it is at step {}, beyond the last", path, checkpoint.step),
          Cure::more_steps));
    if (!learner_.restore(checkpoint.state))
      throw FatalError(path + ": the checkpoint does not fit the network");
    step_ = checkpoint.step;
    observer_.notice(fmt::format(
        "resuming after step {}{}", step_,
        checkpoint.steps == settings_.steps ? "" : ", on the schedule of the new number of steps"));
  }

  /// Takes steps up to the next report, or until it is interrupted.
  Report advance() {
    const auto began = std::chrono::steady_clock::now();
    const int first = step_;
    const tensor::Array losses = tensor::zeros(backend_, {});
    for (bool more = true; more;) {
      take_step(losses);
      more = step_ < settings_.steps && step_ % settings_.report_every != 0 && !observer_.interrupted();
    }
    const auto taken = static_cast<float>(step_ - first);
    const float loss = tensor::download(backend_, losses).values[0] / taken;
    const std::chrono::duration<float> seconds = std::chrono::steady_clock::now() - began;
    return {step_, loss, seconds.count() / taken, validate()};
  }

  /// Throws FatalError instead of replacing a sound checkpoint with one that has diverged.
  void save(const std::string& path, const Report& report) const {
    const Checkpoint checkpoint{step_, settings_.steps, course(), learner_.state()};
    const auto finite = [](float value) { return std::isfinite(value); };
    if (!finite(report.loss + report.validation.value_or(Score{}).loss) ||
        !std::all_of(checkpoint.state.begin(), checkpoint.state.end(), finite)) {
      throw FatalError(
          with_cure(fmt::format("training has diverged by step {}, at a rate of {:g}", step_, adam_.rate),
                    Cure::lower_rate));
    }
    write_checkpoint(path, checkpoint);
  }

  void publish(const Paths& paths, Replace replace) const {
    const Bytes weights = export_onnx(learner_.model());
    models::Manifest manifest = start_.manifest;
    manifest.input.framing = data_.framing;
    manifest.weights = {.file = fs::path(paths.weights).filename(), .sha256 = {models::sha256(weights)}};
    const std::string text = models::to_json(manifest);
    publish_file(paths.weights, weights, replace);
    publish_file(paths.manifest, bytes_of(text), replace);
  }

 private:
  void describe() const {
    Index learned = 0;
    for (const Value& value : start_.model.values) {
      if (value.is_learned()) learned += value.shape.elements();
    }
    const std::size_t held_out = sampler_.validation().size();
    observer_.notice(
        fmt::format("training {} parameters on {}, from {} {} at {}x{}; {} more are for validation", learned,
                    backend_.traits().name, data_.samples.size() - held_out,
                    data_.framing.around == models::Framing::Around::face ? "faces" : "whole pictures",
                    data_.input.width, data_.input.height, held_out));
  }

  /// Everything but the number of steps that decides where the run goes, under the names that checkpoints
  /// store.
  std::map<std::string, std::string> course() const {
    const bool balances = settings_.weighting == Settings::Weighting::automatic;
    return {{"the data's fingerprint", labelled_.fingerprint},
            {"the network", start_.identity},
            {"--size", fmt::format("{}x{}", data_.input.width, data_.input.height)},
            {"--detector",
             labelled_.has_masks() || settings_.detector.empty() ? "the default" : settings_.detector},
            {"--batch", fmt::to_string(settings_.batch)},
            {"--seed", fmt::to_string(settings_.seed)},
            {"--learning-rate", fmt::format("{:g}", adam_.rate)},
            {"--weight-decay", fmt::format("{:g}", adam_.weight_decay)},
            {"--class-weights", balances ? "auto" : spell_list(settings_.class_weights)},
            {"--ignore-label", settings_.ignored_label ? fmt::to_string(*settings_.ignored_label) : "none"},
            {"--augment", fmt::format("{:g}", settings_.augmentation)},
            {"--paste", fmt::format("{:g}", settings_.paste)},
            {"--mirror", partners_ ? fmt::format("[{}]", fmt::join(*partners_, ",")) : "off"},
            {"--validation", fmt::format("{:g}", settings_.validation)}};
  }

  void take_step(const tensor::View& losses) {
    const std::vector<Example> examples = sampler_.examples(++step_);
    write_inputs(backend_, learner_.input(), examples, data_, start_.manifest.input);
    learner_.forward(Learner::Phase::training);
    tensor::Array gradient = tensor::allocate(backend_, learner_.output().shape);
    objective_->find_loss({losses, gradient, tensor::Write::add}, learner_.output(), examples);
    learner_.backward(std::move(gradient));
    tensor::AdamSettings now = adam_;
    now.rate *= schedule(step_, settings_.steps);
    learner_.update(now, step_);
  }

  std::optional<Score> validate() {
    const std::span<const Example> all = sampler_.validation();
    if (all.empty()) return {};
    const tensor::Array loss = tensor::allocate(backend_, {});
    float total = 0;
    for (Index first = 0; first < std::ssize(all); first += settings_.batch) {
      // The rest of a short batch keeps what it held, which no other image's result depends on.
      const Index count = std::min<Index>(settings_.batch, std::ssize(all) - first);
      const std::span<const Example> examples = all.subspan(first, count);
      write_inputs(backend_, learner_.input(), examples, data_, start_.manifest.input);
      learner_.forward(Learner::Phase::evaluation);
      const tensor::ConstView output = learner_.output().slice(0, 0, count);
      const tensor::Array gradient = tensor::allocate(backend_, output.shape);
      objective_->find_loss({loss, gradient}, output, examples);
      objective_->tally(output, examples);
      total += tensor::download(backend_, loss).values[0] * static_cast<float>(count);
    }
    Score score = objective_->take_score();
    score.loss = total / static_cast<float>(all.size());
    return score;
  }

  Backend& backend_;
  const Settings& settings_;
  const Observer& observer_;
  LabelledSet labelled_;
  Start start_;
  DataSet data_;
  std::optional<Partners> partners_;
  BatchSampler sampler_;
  std::unique_ptr<Objective> objective_;
  Learner learner_;
  tensor::AdamSettings adam_;
  int step_ = 0;
};

}  // namespace

Paths::Paths(const std::string& manifest) : manifest(manifest) {
  fs::path path = manifest;
  if (path.extension() != ".json")
    throw UsageError(fmt::format("-o: expected NAME.json, not '{}'", manifest));
  weights = path.replace_extension(".onnx");
  checkpoint = path.replace_extension(".checkpoint");
}

bool train(Backend& backend, const Settings& settings, const Observer& observer) {
  const Paths paths(settings.manifest);
  check_outputs(paths, settings);
  Run run(backend, settings, observer);
  const OutputLock lock(paths.manifest);
  check_outputs(paths, settings);  // Another run may have ended while the data was read.
  const bool resumes = settings.resume && exists(paths.checkpoint);
  if (resumes) run.resume(paths.checkpoint);
  observer.started();
  while (run.step() < settings.steps) {
    const Report report = run.advance();
    run.save(paths.checkpoint, report);
    observer.report(report);
    if (run.step() < settings.steps && observer.interrupted()) return false;
  }
  run.publish(paths, Replace{settings.replace || resumes});
  return true;
}

}  // namespace facemill::train
