// What a network's output should be for some examples, and how far off it is.
#pragma once

#include <memory>
#include <span>

#include "engine/tensor/learning.h"
#include "train/data/examples.h"
#include "train/data/symmetry.h"

namespace facemill::train {

/// In both functions that take one, `output` has an image for each example.
class Objective {
 public:
  Objective() = default;
  Objective(const Objective&) = delete;
  Objective& operator=(const Objective&) = delete;
  virtual ~Objective() = default;

  /// Queues the work, and does not wait.
  virtual void find_loss(const tensor::Loss& loss, const tensor::ConstView& output,
                         std::span<const Example> examples) = 0;

  /// Compares the network's answers with the labels of examples that were not augmented.
  virtual void tally(const tensor::ConstView& output, std::span<const Example> examples) = 0;
  /// Of all that was tallied since the last call. The loss is left for the caller to fill in.
  virtual Score take_score() = 0;
};

/// A log loss for masks, and the mean squared loss of heat maps for points. `partners` may be empty if no
/// example is mirrored. Throws UsageError for class weights that do not fit the data.
std::unique_ptr<Objective> make_objective(Backend& backend, const LabelledSet& labelled, Size input,
                                          const Partners& partners, const Settings& settings);

}  // namespace facemill::train
