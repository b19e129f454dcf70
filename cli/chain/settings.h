// From a chain's command line to what a run is to do.
#pragma once

#include "pipeline/plan/plan.h"
#include "steps/step_type.h"

namespace facemill::cli {

/// --no-face, the one face option that the chain obeys and not its steps.
Options no_face_options();
/// What holds for a whole run, the device options included.
Options run_options();

/// A step as it was typed. The arguments include those that hold for the whole chain, and all the inputs.
struct StepCall {
  steps::StepType type;
  Arguments arguments;
};

bool is_quiet(const std::vector<StepCall>& calls);
/// Throws UsageError. Writes no file.
pipeline::Settings read_settings(const std::vector<StepCall>& calls);

}  // namespace facemill::cli
