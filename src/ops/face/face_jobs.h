// The jobs that read the face networks' outputs. Every back end can run each job in this list.
#pragma once

#include "ops/face/candidates.h"
#include "ops/face/class_maps.h"
#include "ops/face/nearest.h"
#include "ops/face/sharpness.h"
#include "ops/job.h"

namespace facemill::ops {

using FaceJobs = JobList<FindCandidates, FindPeaks, ClassCoverage, PickClass, SelectClasses, ColumnDetail,
                         Sharpness, MapsToPicture, KeepBest>;

}  // namespace facemill::ops
