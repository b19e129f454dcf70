// The jobs that make and change pictures. Every back end can run each job in this list.
#pragma once

#include "ops/job.h"

namespace facemill::ops {

using PictureJobs = JobList<>;

}  // namespace facemill::ops
