// The jobs that run a network's nodes. Every back end can run each job in this list.
#pragma once

#include "ops/attention.h"
#include "ops/conv.h"
#include "ops/convert.h"
#include "ops/elementwise.h"
#include "ops/reductions.h"
#include "ops/spatial.h"

namespace facemill::ops {

using GraphJobs = JobList<Conv, FinishConv, Convert, ConvTranspose, Pool, Unpool, Interpolate, Unary, Binary,
                          Select, StridedCopy, Pad, Gather, Reduce, Softmax, Standardize, MatrixProduct,
                          RegionOfPoints, CropRegion, TransformPoints>;

}  // namespace facemill::ops
