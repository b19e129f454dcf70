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

 private:
  std::string find(const Record& record) const;

  PathTemplate names_;
};

}  // namespace facemill::pipeline
