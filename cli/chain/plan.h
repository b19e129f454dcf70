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

bool is_quiet(const Arguments& arguments);

// All of these throw UsageError.

/// It writes no file, though it may migrate the journal of a run that resumes.
pipeline::Plan read_plan(const std::vector<StepCall>& calls);

/// A command that makes its own chain reads the options that hold for any, adds its links, and completes the
/// plan.
pipeline::Plan read_run_options(const Arguments& arguments, const pipeline::Installed& installed);
void complete_plan(const Arguments& arguments, pipeline::Plan& plan);

}  // namespace facemill::cli
