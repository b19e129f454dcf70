// Faster code for some types of job. Each function returns false, having done nothing, for a job that it
// does not cover, which then runs as it stands. That choice never depends on the number of samples.
#pragma once

#include <algorithm>

#include "engine/cpu/thread_pool.h"
#include "ops/graph/graph_jobs.h"
#include "ops/picture/picture_jobs.h"

namespace facemill::cpu {

// attention.cpp
bool run_fast(ThreadPool& pool, const ops::Attention& job);

// conv_jobs.cpp
bool run_fast(ThreadPool& pool, const ops::Conv& job);
bool run_fast(ThreadPool& pool, const ops::ConvTranspose& job);
bool run_fast(ThreadPool& pool, const ops::ConvInputGradient& job);
bool run_fast(ThreadPool& pool, const ops::ConvWeightGradient& job);
bool run_fast(ThreadPool& pool, const ops::MatrixProduct& job);

// row_jobs.cpp
bool run_fast(ThreadPool& pool, const ops::Convert& job);
bool run_fast(ThreadPool& pool, const ops::Unary& job);
bool run_fast(ThreadPool& pool, const ops::Binary& job);
bool run_fast(ThreadPool& pool, const ops::StridedCopy& job);
bool run_fast(ThreadPool& pool, const ops::Reduce& job);
bool run_fast(ThreadPool& pool, const ops::Softmax& job);
bool run_fast(ThreadPool& pool, const ops::Standardize& job);

// spatial_jobs.cpp
bool run_fast(ThreadPool& pool, const ops::Pool& job);
bool run_fast(ThreadPool& pool, const ops::Unpool& job);
bool run_fast(ThreadPool& pool, const ops::Interpolate& job);
bool run_fast(ThreadPool& pool, const ops::CropRegion& job);

// picture_jobs.cpp
bool run_fast(ThreadPool& pool, const ops::Warp& job);
bool run_fast(ThreadPool& pool, const ops::Blend& job);
bool run_fast(ThreadPool& pool, const ops::FadeBorder& job);
bool run_fast(ThreadPool& pool, const ops::GuideApply& job);
bool run_fast(ThreadPool& pool, const ops::Convolve& job);

// yuv_jobs.cpp
bool run_fast(ThreadPool& pool, const ops::YuvToRgb& job);
bool run_fast(ThreadPool& pool, const ops::ShrinkLuma& job);

using FastJobs =
    ops::JobList<ops::Conv, ops::ConvTranspose, ops::ConvInputGradient, ops::ConvWeightGradient,
                 ops::MatrixProduct, ops::Convert, ops::Unary, ops::Binary, ops::StridedCopy, ops::Reduce,
                 ops::Softmax, ops::Standardize, ops::Attention, ops::Pool, ops::Unpool, ops::Interpolate,
                 ops::CropRegion, ops::Warp, ops::Blend, ops::FadeBorder, ops::GuideApply, ops::Convolve,
                 ops::YuvToRgb, ops::ShrinkLuma>;

template <class... Operands>
bool all_f32(const Operands&... operands) {
  return ((operands.type == DataType::f32) && ...);
}

/// A sample of an f32 operand.
inline float* floats(const Operand& operand, Index sample = 0) {
  return static_cast<float*>(operand.data) + sample * operand.sample_stride;
}

/// Calls `run(sample, first, last)` until each sample's `count` items, of `elements` each, are covered.
template <class Run>
void for_each_stretch(ThreadPool& pool, Index samples, Index count, Index elements, Run run) {
  // Fewer elements than this do not repay handing them to another thread.
  constexpr Index smallest_part = Index{1} << 16;
  pool.for_ranges(samples * count, smallest_part / elements, [&](Index first, Index last) {
    for (Index sample = first / count; sample * count < last; ++sample)
      run(sample, std::max<Index>(0, first - sample * count), std::min(count, last - sample * count));
  });
}

}  // namespace facemill::cpu
