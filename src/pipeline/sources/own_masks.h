// Masks that the user has made.
#pragma once

#include "pipeline/plan/path_template.h"
#include "pipeline/step/step.h"
#include "vision/picture/layer.h"

namespace facemill::pipeline {

class OwnMasks {
 public:
  /// A folder that mirrors the inputs' names, or a template. Throws UsageError.
  explicit OwnMasks(const std::string& where);

  /// One u8 channel, laid over the item's source. Throws InputError.
  picture::Layer load(Workbench& workbench, const Item& item) const;
  /// The same for the pixels of a face's crop: the mask that is named like the crop, or else the photo's.
  picture::Layer load_for_crop(Workbench& workbench, const Item& item, const FaceRecord& face) const;

 private:
  PathTemplate names_;
  PathTemplate crop_names_;
};

}  // namespace facemill::pipeline
