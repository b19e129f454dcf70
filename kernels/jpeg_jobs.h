#pragma once

#include "kernels/jobs.h"

namespace facemill::kernels {

/// For ops/jpeg/jpeg_jobs.h. Some run as they stand, and some with the help of shared memory.
std::vector<JobLauncher> jpeg_job_launchers();

}  // namespace facemill::kernels
