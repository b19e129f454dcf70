// Picture jobs, a row at a time.
#include <algorithm>
#include <array>
#include <vector>

#include "engine/cpu/fast_jobs.h"
#include "engine/cpu/pictures/row_sampler.h"
#include "engine/cpu/rows.h"

namespace facemill::cpu {
namespace {

ops::Region all_of(const Pixels& pixels) { return {0, 0, pixels.size.width, pixels.size.height}; }

/// Calls `run(y, rows...)` for each row of the region, with a RowSampler for each sampler.
template <class Run, class... Samplers>
void for_each_row(ThreadPool& pool, const ops::Region& region, Run run, const Samplers&... samplers) {
  // Reading fewer pixels than this does not repay handing them to another thread.
  constexpr float smallest_part = 1 << 15;
  const float shrinking = std::max({1.F, std::fabs(samplers.to_source.determinant())...});
  const auto grain =
      static_cast<Index>(smallest_part / (shrinking * static_cast<float>(region.size().width)));
  [&](const auto&... plans) {
    pool.for_ranges(region.size().height, grain, [&](Index first, Index last) {
      [&](auto... rows) {
        for (Index row = first; row < last; ++row) run(region.top + static_cast<int>(row), rows...);
      }(RowSampler(plans)...);
    });
  }(SamplingPlan(samplers, region)...);
}

/// Calls the job's `apply` for each pixel of the region.
template <class Job, class... Samplers>
bool apply_by_rows(ThreadPool& pool, const Job& job, const ops::Region& region, const Samplers&... samplers) {
  // A copy, so that the compiler knows that no store changes the job.
  const auto apply_row = [job, region](int y, auto&... rows) {
    for (int x = region.left; x < region.right; ++x) job.apply(x, y, rows...);
  };
  if (!region.empty()) for_each_row(pool, region, apply_row, samplers...);
  return true;
}

}  // namespace

bool run_fast(ThreadPool& pool, const ops::Warp& job) {
  if (only_normalises(job)) {
    for_each_stretch(pool, 1, job.target.size.height, job.target.size.width,
                     [&](Index /*sample*/, Index first, Index last) {
                       for (Index y = first; y < last; ++y) normalise_row(job, static_cast<int>(y));
                     });
    return true;
  }
  const auto write_row = [&](int y, RowSampler& source) { store_row(job, y, source.row(y)); };
  for_each_row(pool, all_of(job.target), write_row, job.sampler());
  return true;
}

bool run_fast(ThreadPool& pool, const ops::Blend& job) {
  const bool covers = job.mode == ops::BlendMode::top || job.mode == ops::BlendMode::atop;
  if (!covers || job.target.format != PixelFormat{3} || job.region.empty())
    return apply_by_rows(pool, job, job.region, job.top, job.mask);
  const auto blend = [&](int y, RowSampler& top, RowSampler& mask) {
    for (int x = job.region.left + blend_row(job, y, top.row(y), mask.row(y)); x < job.region.right; ++x)
      job.apply(x, y, top, mask);
  };
  for_each_row(pool, job.region, blend, job.top, job.mask);
  return true;
}

bool run_fast(ThreadPool& pool, const ops::FadeBorder& job) {
  return apply_by_rows(pool, job, all_of(job.target), job.blurred);
}

bool run_fast(ThreadPool& pool, const ops::GuideApply& job) {
  return apply_by_rows(pool, job, all_of(job.target), job.slope, job.intercept);
}

bool run_fast(ThreadPool& pool, const ops::Convolve& job) {
  const Pixels& source = job.source;
  if (source.format.has_alpha()) return false;
  constexpr int radius = ops::Convolve::radius;
  const Index channels = source.format.channels;
  const int width = source.size.width;
  for_each_stretch(
      pool, 1, source.size.height, width * channels, [&](Index /*sample*/, Index first, Index last) {
        std::vector<float> line((width + 2 * radius) * channels);
        std::array<const float*, 2 * radius + 1> taps{};
        for (auto y = static_cast<int>(first); y < last; ++y) {
          for (int x = -radius; !job.vertical && x < width + radius; ++x) {
            const float* pixel =
                source.row<float>(y) + ops::border_index(ops::Border::mirror, x, width) * channels;
            std::copy_n(pixel, channels, &line[(x + radius) * channels]);
          }
          for (int k = 0; k <= 2 * radius; ++k) {
            const int row = ops::border_index(ops::Border::mirror, y + k - radius, source.size.height);
            taps[k] = job.vertical ? source.row<float>(row) : &line[k * channels];
          }
          sum_rows(job.target.row<float>(y), taps, job.weights, width * channels);
        }
      });
  return true;
}

}  // namespace facemill::cpu
