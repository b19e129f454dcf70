// The jobs that make and change pictures. Every back end can run each job in this list.
#pragma once

#include "ops/job.h"
#include "ops/picture/blend.h"
#include "ops/picture/matting.h"
#include "ops/picture/mcus.h"
#include "ops/picture/orient.h"
#include "ops/picture/paint.h"
#include "ops/picture/smooth.h"
#include "ops/picture/warp.h"
#include "ops/picture/yuv.h"

namespace facemill::ops {

using PictureJobs = JobList<Warp, Orient, Paint, Blend, Subtract, FadeBorder, Convolve, Median, GuideMoments,
                            GuideFit, GuideApply, SplitSure, Unmix, MarkMcus, PackMcus, UnpackPlane,
                            ShrinkLuma, YuvToRgb, ToneMap, RgbToYuv>;

}  // namespace facemill::ops
