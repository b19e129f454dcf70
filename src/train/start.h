// The model that a run starts from.
#pragma once

#include <optional>
#include <string>

#include "train/data/labelled_set.h"
#include "train/network/model.h"
#include "vision/models/manifest.h"

namespace facemill::train {

struct Start {
  Model model;  ///< Its output suits the data.
  /// For the trained model. Its weights and its framing are left to fill in.
  models::Manifest manifest;
  /// How the model is used to seeing faces, if it is a landmarker already.
  std::optional<models::Framing> face_framing;
  std::string identity;  ///< Tells it from other starts.
  float rate = 0;        ///< This and the decay are the defaults that suit it.
  float weight_decay = 0;
};

/// The file that `settings.from` stands for; empty if there is none.
std::string find_base_weights(const Settings& settings);

/// Throws UsageError for a size that the network cannot take, and ModelError for one that cannot be trained.
Start choose_start(const LabelledSet& labelled, const Settings& settings);

}  // namespace facemill::train
