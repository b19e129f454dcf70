// Redaction for the commands that show pictures without running a chain. These steps search for nothing and
// decide nothing: they cover the faces that the record says are hidden.
#pragma once

#include "pipeline/step/step.h"
#include "steps/options/arguments.h"

namespace facemill::steps {

/// Those of redact's options that change how a cover looks.
Options look_options();
pipeline::StepPlan plan_preview_covers(const Arguments& arguments);
/// Its covers are plain grey boxes.
pipeline::StepPlan plan_grey_covers();

}  // namespace facemill::steps
