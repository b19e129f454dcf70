#pragma once

#include "pipeline/step/step.h"

namespace facemill::steps {

/// Gives the views that hold class numbers a colour for each class.
void show_classes(Backend& backend, pipeline::Items items);

/// `draw --sheet`: replaces each view by captioned sRGB cells of one size, which a sink pastes into pages.
class SheetCells : public pipeline::Step {
 public:
  /// `width` is that of a cell, in pixels.
  SheetCells(pipeline::Workbench& workbench, int width);
  void run(pipeline::Items items) override;

 private:
  Backend& backend_;
  int width_;
};

}  // namespace facemill::steps
