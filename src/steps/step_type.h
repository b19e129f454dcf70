#pragma once

#include "pipeline/plan/face_plan.h"
#include "pipeline/step/step.h"
#include "steps/options/arguments.h"

namespace facemill::steps {

/// A step as users know it.
struct StepType {
  /// -o, --format, --quality, the face options and the run options are added for it. Its own must have other
  /// names.
  Usage usage;
  /// Other defaults for the face options, for any chain that holds this step: {{"--faces", "largest"}}.
  std::vector<std::pair<std::string_view, std::string_view>> face_defaults;
  /// Those defaults hold only if this flag of the step is given, if it names one.
  const OptionInfo* defaults_flag = nullptr;
  /// Reads the step's own options. Throws UsageError.
  pipeline::StepPlan (*plan)(const Arguments& arguments, const pipeline::FacePlan& faces) = nullptr;
  /// What to print instead of running, if the arguments ask for a list; else empty.
  std::string (*listing)(const Arguments& arguments) = nullptr;
};

}  // namespace facemill::steps
