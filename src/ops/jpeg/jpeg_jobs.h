// The jobs that decode and encode JPEGs. Every back end can run each job in this list.
#pragma once

#include "ops/job.h"
#include "ops/jpeg/dct.h"
#include "ops/jpeg/planes.h"
#include "ops/jpeg/reading.h"
#include "ops/jpeg/sums.h"
#include "ops/jpeg/writing.h"

namespace facemill::ops {

using JpegJobs = JobList<RunningSums, FillCodeBook, CutPieces, GuessPieces, SettlePieces, ReadPieces,
                         InverseDct, ReducedDct<4>, ReducedDct<2>, JoinPlanes, SplitPlanes, ForwardDct,
                         CountSymbols, MeasureMcus, WriteMcus, MeasureChunks, StuffChunks>;

}  // namespace facemill::ops
