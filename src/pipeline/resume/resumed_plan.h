#pragma once

#include <functional>

#include "pipeline/plan/plan.h"

namespace facemill::pipeline {

/// Makes the plan for one command line, as if these models were installed.
using Planner = std::function<Plan(const Installed&)>;

/// The plan of a run that resumes. Defaults prefer some models where they are installed, and a run that began
/// without them goes on without. `records_of` gives the records file of each shard of the job. Throws
/// UsageError.
Plan plan_as_begun(const Planner& planner, const std::function<std::string(int shard)>& records_of);

}  // namespace facemill::pipeline
