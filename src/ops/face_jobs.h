// The jobs that read the face networks' outputs. Every back end can run each job in this list.
#pragma once

#include "ops/job.h"

namespace facemill::ops {

using FaceJobs = JobList<>;

}  // namespace facemill::ops
