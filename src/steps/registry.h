// The list of steps. Each is defined in the file of its name.
#pragma once

#include <vector>

#include "batch/step.h"

namespace facemill::steps {

batch::StepType detect_step();
batch::StepType landmarks_step();

/// In the order of --help.
std::vector<batch::StepType> all_steps();

/// The options that choose and filter faces, which hold for a whole chain.
batch::Options face_options();

}  // namespace facemill::steps
