// Puts a labelled set on the device, framed as the trained model will be shown its pictures.
#pragma once

#include <optional>
#include <vector>

#include "engine/runtime/backend.h"
#include "train/data/labelled_set.h"
#include "vision/models/manifest.h"

namespace facemill::train {

/// A picture with its mask, or one face with its points.
struct Sample {
  int source = 0;   ///< Its place in `LabelledSet::pictures`.
  Picture picture;  ///< u8 sRGB, at the scale of the network's input.
  Picture mask;
  std::vector<Point> points;  ///< In the input's pixels.
};

struct DataSet {
  Size input;
  models::Framing framing;
  /// From the input's pixels to the samples' own. A face is stored with a margin, for augmentation to reach.
  Affine to_stored;
  std::vector<Sample> samples;
};

/// Faces are framed by `face_framing` if there is one, and else so that their points fit.
DataSet load_data_set(Backend& backend, const LabelledSet& labelled, Size input,
                      const std::optional<models::Framing>& face_framing, const Settings& settings,
                      const Observer& observer);

}  // namespace facemill::train
