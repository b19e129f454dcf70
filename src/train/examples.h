// Which samples each step sees, and how they are varied. All of it follows from the seed and the step's
// number.
#pragma once

#include <span>
#include <vector>

#include "ops/augment.h"
#include "tensor/view.h"
#include "train/data_set.h"

namespace facemill::train {

/// A sample as the network is shown it.
struct Example {
  const Sample* sample = nullptr;
  Affine to_sample;  ///< From the input's pixels to where they would lie without augmentation.
  bool mirrored = false;
  ops::ColourMatrix colours{{{1 / 255.F, 0, 0, 0}, {0, 1 / 255.F, 0, 0}, {0, 0, 1 / 255.F, 0}}};
};

class Curriculum {
 public:
  /// `data` must outlive it.
  Curriculum(const Survey& survey, const DataSet& data, const Settings& settings, bool mirror);

  /// The batch for a step, counted from 1.
  std::vector<Example> examples(int step);
  /// The samples that no step sees, as they are.
  const std::vector<Example>& validation() const { return validation_; }

 private:
  int sample_at(Index position);

  const DataSet& data_;
  const Settings& settings_;
  bool mirror_;
  std::vector<Example> validation_;
  std::vector<int> epoch_;  ///< The training samples, those with rare classes more than once.
  std::vector<int> shuffled_;
  Index shuffled_epoch_ = -1;
};

/// Writes the examples into the first images of `input`, with the numbers that `wanted` asks for.
void write_inputs(Backend& backend, const tensor::View& input, std::span<const Example> examples,
                  const DataSet& data, const models::Manifest::Input& wanted);

}  // namespace facemill::train
