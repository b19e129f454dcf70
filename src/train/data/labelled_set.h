// Reads and checks a folder of labelled pictures, on the host.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/pixels/image.h"
#include "train/settings.h"

namespace facemill::train {

struct LabelledFace {
  std::optional<Box> box;
  std::vector<Point> points;
};

struct LabelledPicture {
  std::string path;
  Size size;
  std::string mask;                 ///< Its path. This and the counts are for a set with masks.
  std::vector<Index> class_pixels;  ///< By class.
  std::vector<LabelledFace> faces;  ///< For a set with points.
};

struct LabelledSet {
  std::vector<std::string> classes;  ///< None for a set with points.
  int points = 0;                    ///< Of each face.
  std::vector<LabelledPicture> pictures;
  std::string fingerprint;  ///< Changes with the contents of any of the files.

  bool has_masks() const { return !classes.empty(); }
  /// Each class's share of a picture, on average. None is zero.
  std::vector<float> class_shares() const;
};

/// Decodes every file. Tells `observer` what is wrong with each bad one, and then throws InputError.
LabelledSet read_labelled_set(const Settings& settings, const Observer& observer);

/// Returns the class numbers of a checked mask as u8, stretched to `size`. Ignored pixels are
/// `ops::unlabelled`.
Image read_mask(const LabelledPicture& picture, Size size, const Settings& settings);

}  // namespace facemill::train
