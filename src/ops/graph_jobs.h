// The jobs that run a network's nodes. Every back end can run each job in this list.
#pragma once

#include "ops/conv.h"
#include "ops/convert.h"

namespace facemill::ops {

using GraphJobs = JobList<Conv, FinishConv, Convert>;

}  // namespace facemill::ops
