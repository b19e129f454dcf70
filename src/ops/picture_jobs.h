// The jobs that make and change pictures. Every back end can run each job in this list.
#pragma once

#include "ops/job.h"
#include "ops/orient.h"
#include "ops/warp.h"

namespace facemill::ops {

using PictureJobs = JobList<Warp, Orient>;

}  // namespace facemill::ops
