// What `redact` hides, and `draw --cover` shows.
#pragma once

#include "pipeline/faces/face_tools.h"
#include "vision/face/cover.h"

namespace facemill::pipeline {

struct CoverStyle {
  face::Region region = face::Region::face;
  face::Margin margin;
  std::vector<std::string> spared;  ///< Names.
};

struct Cover {
  Affine shape;     ///< From the unit square to the view's picture.
  float face_side;  ///< In the view's pixels.
};

/// What is hidden of one view.
struct Covering {
  const View* view = nullptr;
  std::vector<Cover> covers;
  Picture spared;  ///< If it has pixels: a mask of what stays visible, whatever covers it.
};

/// Gives one for each of `views_of(items)`, whose records have their faces. It searches each picture that an
/// earlier step has made, since that may show faces twice, or some that the photo did not.
std::vector<Covering> plan_covers(Backend& backend, FaceTools& tools, Items items, const CoverStyle& style);

}  // namespace facemill::pipeline
