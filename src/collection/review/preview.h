#pragma once

#include <optional>

#include "pipeline/sources/stored_records.h"
#include "pipeline/step/step.h"

namespace facemill::review {

struct Preview {
  int max_side = 0;
  std::optional<Box> face;  ///< To show only a square round it.
  /// To show the picture as this step leaves it, given the record's faces.
  const pipeline::StepPlan* step = nullptr;
};

/// A JPEG in sRGB. For any thread. Throws InputError.
Bytes make_preview(const pipeline::LoadedPicture& picture, Record record, const Preview& preview);

}  // namespace facemill::review
