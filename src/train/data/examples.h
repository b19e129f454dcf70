// Which samples each step sees, and how they are varied. All of it follows from the seed and the step.
#pragma once

#include <span>
#include <vector>

#include "engine/tensor/view.h"
#include "ops/training/augment.h"
#include "train/data/data_set.h"
#include "train/random.h"

namespace facemill::train {

/// A sample, or a part of one, moved and recoloured.
struct Augmented {
  const Sample* sample = nullptr;
  Affine to_sample;  ///< From the input's pixels to where they would lie without augmentation.
  bool mirrored = false;
  ops::ColourMatrix colours{{{1 / 255.F, 0, 0, 0}, {0, 1 / 255.F, 0, 0}, {0, 0, 1 / 255.F, 0}}};
  ops::Stencil stencil;
};

/// What the network is shown: one whole sample, then any parts of others that are pasted over it.
struct Example : Augmented {
  std::vector<Augmented> patches;
};

/// Runs `job_for(image, augmented)` for all that the examples show, each patch after what lies under it.
template <class JobFor>
void draw_examples(Backend& backend, std::span<const Example> examples, const JobFor& job_for) {
  for (std::size_t depth = 0;; ++depth) {
    std::vector<std::invoke_result_t<JobFor, Index, Augmented>> jobs;
    for (Index image = 0; image < std::ssize(examples); ++image) {
      const Example& example = examples[image];
      if (depth <= example.patches.size())
        jobs.push_back(job_for(image, depth == 0 ? example : example.patches[depth - 1]));
    }
    if (jobs.empty()) return;
    backend.run(jobs);
  }
}

class BatchSampler {
 public:
  /// `data` must outlive it.
  BatchSampler(const LabelledSet& labelled, const DataSet& data, const Settings& settings, bool mirror);

  /// The batch for a step, counted from 1.
  std::vector<Example> examples(int step);
  /// The samples that no step sees, as they are.
  const std::vector<Example>& validation() const { return validation_; }

 private:
  struct RareClass {
    int label = 0;
    std::vector<int> samples;  ///< The training samples that have it.
  };

  int sample_at(Index position);
  void add_patches(Example& example, Random& random) const;

  const DataSet& data_;
  const Settings& settings_;
  bool mirror_;
  std::vector<Example> validation_;
  std::vector<int> epoch_;  ///< The training samples, those with rare classes more than once.
  std::vector<RareClass> rare_classes_;
  std::vector<int> shuffled_;
  Index shuffled_epoch_ = -1;
};

/// Writes the examples into the first images of `input`, with the numbers that `wanted` asks for.
void write_inputs(Backend& backend, const tensor::View& input, std::span<const Example> examples,
                  const DataSet& data, const models::Manifest::Input& wanted);

}  // namespace facemill::train
