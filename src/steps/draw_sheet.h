#pragma once

#include "pipeline/faces/face_tools.h"

namespace facemill::steps {

/// `draw --sheet`: replaces each view by captioned sRGB cells of one size, which the batch pastes into pages.
class SheetCells : public pipeline::Step {
 public:
  struct Settings {
    face::Options faces;
    int width = 0;
  };

  SheetCells(pipeline::Workbench& workbench, const Settings& settings);
  void run(pipeline::Items items) override;

 private:
  Backend& backend_;
  FaceTools& tools_;
  int width_;
};

}  // namespace facemill::steps
