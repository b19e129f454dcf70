// The jobs that make and change pictures. Every back end can run each job in this list.
#pragma once

#include "ops/blend.h"
#include "ops/job.h"
#include "ops/orient.h"
#include "ops/paint.h"
#include "ops/smooth.h"
#include "ops/warp.h"

namespace facemill::ops {

using PictureJobs = JobList<Warp, Orient, Paint, Blend, Subtract, FadeBorder, Convolve, Median, GuideMoments,
                            GuideFit, GuideApply>;

}  // namespace facemill::ops
