#include "engine/runtime/job_loop.h"
#include "ops/jpeg/jpeg_jobs.h"

namespace facemill {

std::vector<JobLoop> jpeg_loops() { return loops_of(ops::JpegJobs{}); }

}  // namespace facemill
