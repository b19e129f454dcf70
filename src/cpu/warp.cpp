#include <algorithm>

#include "cpu/fast_jobs.h"
#include "cpu/gather.h"
#include "cpu/separable.h"

namespace facemill::cpu {
namespace {

/// Reading fewer pixels than this does not repay handing them to another thread.
constexpr float smallest_part = 1 << 15;

/// Whether floats still count every pixel of the plane that is viewed. NaN fails.
bool views_nearby(const ops::Warp& warp) {
  constexpr float far = 1 << 21;
  const Affine& map = warp.to_source;
  const auto width = static_cast<float>(warp.target.size.width);
  const auto height = static_cast<float>(warp.target.size.height);
  return std::fabs(map.a) * width + std::fabs(map.b) * height + std::fabs(map.c) < far &&
         std::fabs(map.d) * width + std::fabs(map.e) * height + std::fabs(map.f) < far;
}

/// `make_sampler()` gives each part its own function of (y, colours).
template <class MakeSampler>
void write_rows(ThreadPool& pool, const ops::Warp& warp, MakeSampler make_sampler) {
  const Size size = warp.target.size;
  const float row_pixels =
      static_cast<float>(size.width) * std::max(1.F, std::fabs(warp.to_source.determinant()));
  pool.for_ranges(size.height, static_cast<Index>(smallest_part / row_pixels), [&](Index first, Index last) {
    auto sample_row = make_sampler();
    ColourRow colours(size.width);
    for (auto y = static_cast<int>(first); y < last; ++y) {
      sample_row(y, colours);
      store_row(warp, y, colours);
    }
  });
}

}  // namespace

bool run_fast(ThreadPool& pool, const ops::Warp& job) {
  if (job.source.size.area() == 0 || !views_nearby(job)) return false;
  const ops::Sampler sampler = job.sampler();
  const Affine& map = job.to_source;
  if (map.b == 0 && map.d == 0) {
    const AxisWeights columns(sampler, map.a, map.c, job.source.size.width, job.target.size.width);
    const AxisWeights rows(sampler, map.e, map.f, job.source.size.height, job.target.size.height);
    write_rows(pool, job, [&] {
      return [passes = SeparableSampler(sampler, columns, rows)](int y, ColourRow& colours) mutable {
        passes.sample_row(y, colours);
      };
    });
    return true;
  }
  if (!can_gather(sampler)) return false;
  write_rows(pool, job, [&] { return [&](int y, ColourRow& colours) { gather_row(sampler, y, colours); }; });
  return true;
}

}  // namespace facemill::cpu
