// The jobs that run a network's nodes. Every back end can run each job in this list.
#pragma once

#include "ops/conv.h"

namespace facemill::ops {

using GraphJobs = JobList<Conv, FinishConv>;

}  // namespace facemill::ops
