// The jobs of the tensor library and of training. Every back end can run each job in this list.
#pragma once

#include "ops/augment.h"
#include "ops/batch_norm.h"
#include "ops/combine.h"
#include "ops/conv.h"
#include "ops/learning.h"
#include "ops/pool_gradient.h"
#include "ops/stretch.h"
#include "ops/sum.h"
#include "ops/weight_gradient_rows.h"

namespace facemill::ops {

// clang-format off
using TrainingJobs = JobList<
    ConvInputGradient, ConvWeightGradient, WeightGradientRows<float>, WeightGradientRows<Quad>,
    PoolGradient,
    Combine, CopyRows, ApplyCurve, CurveGradient,
    SumRuns<float>, SumRuns<Quad>,
    SumMoments<float>, SumMoments<Quad>, FinishMoments,
    NormaliseChannels<float>, NormaliseChannels<Quad>,
    SumNormGradients<float>, SumNormGradients<Quad>, FinishNormGradients,
    NormInputGradient<float>, NormInputGradient<Quad>,
    Stretch<float>, Stretch<Quad>, StretchGradient<float>, StretchGradient<Quad>,
    BinaryLogLoss, MulticlassLogLoss<float>, MulticlassLogLoss<Quad>, Adam,
    AugmentPicture, AugmentMask, DrawHeatmaps>;
// clang-format on

}  // namespace facemill::ops
