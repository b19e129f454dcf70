#pragma once

#include <span>

#include "pipeline/plan/plan.h"
#include "vision/face/options.h"

namespace facemill::steps {

/// What is to be done about the faces of a clip before this chain sees its frames. `ranks`: only each track's
/// best faces are wanted.
pipeline::Analysis plan_analysis(const face::Options& options, std::span<const pipeline::Link> chain,
                                 bool ranks);

}  // namespace facemill::steps
