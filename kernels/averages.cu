// Warps that shrink by much, and that no upright kernel takes. They have few pixels with thousands of taps
// each, so a team of lanes shares a pixel's columns.
#include <bit>

#include "kernels/ragged.h"
#include "kernels/resample.h"

namespace facemill::kernels {
namespace {

constexpr int average_threads = 128;
constexpr unsigned warp_size = 32;
constexpr unsigned smallest_team = 4;

struct Average {
  ops::Warp warp;
  int lanes = 1;  ///< A power of two.
};

/// As `ops::Sampler::Alone`. The sum is right in the first lane.
struct Team {
  int size;

  __device__ int rank() const { return threadIdx.x & (size - 1); }
  __device__ float sum(float value) const {
    const unsigned members = ~0U >> (warp_size - size) << (threadIdx.x % warp_size - rank());
    for (int reach = size / 2; reach > 0; reach /= 2) value += __shfl_down_sync(members, value, reach, size);
    return value;
  }
};

__global__ void __launch_bounds__(average_threads)
    average_kernel(const __grid_constant__ Ragged<Average> averages) {
  const Placed<Average>& mine = averages.mine_in_shared();
  const ops::Warp& warp = mine.item.warp;
  const Team team{mine.item.lanes};
  const Index pixel = (Index{blockIdx.x - mine.first_block} * average_threads + threadIdx.x) / team.size;
  if (pixel >= warp.target.size.area()) return;
  const auto x = static_cast<int>(pixel % warp.target.size.width);
  const auto y = static_cast<int>(pixel / warp.target.size.width);
  const ops::Rgba colour = warp.sampler()(x, y, team);
  if (team.rank() == 0) warp.store(x, y, colour);
}

unsigned lanes_for(const ops::Warp& warp) {
  const float taps = 2 * ops::filter_radius(warp.filter) *
                     ops::filter_stretch(warp.filter, warp.to_source.a, warp.to_source.b);
  return std::bit_floor(static_cast<unsigned>(std::fmin(taps / ops::Sampler::strip, warp_size)));
}

}  // namespace

std::vector<ops::Warp> launch_averages(cuda::Staging& staging, std::span<const ops::Warp> warps) {
  std::vector<ops::Warp> others;
  std::vector<Average> averages;
  for (const ops::Warp& warp : warps) {
    const unsigned lanes = lanes_for(warp);
    lanes < smallest_team ? others.push_back(warp) : averages.push_back({warp, static_cast<int>(lanes)});
  }
  const auto blocks_for = [](const Average& it) {
    return ceil_div(it.warp.target.size.area() * it.lanes, average_threads);
  };
  launch_ragged<Average>("average", staging, averages, blocks_for,
                         [&](const Ragged<Average>& ragged, unsigned blocks) {
                           average_kernel<<<blocks, average_threads, 0, staging.stream().get()>>>(ragged);
                         });
  return others;
}

}  // namespace facemill::kernels
