// The jobs of the tensor library and of training. Every back end can run each job in this list.
#pragma once

#include "ops/conv.h"

namespace facemill::ops {

using TrainingJobs = JobList<ConvInputGradient, ConvWeightGradient>;

}  // namespace facemill::ops
