// Warps that only move pixels, and perhaps turn them by quarters. A thread moves runs of four pixels, so that
// it loads and stores whole words.
#include "kernels/opaque.cuh"

namespace facemill::kernels {
namespace {

constexpr int shift_threads = 256;
constexpr int run_pixels = 4;
constexpr int runs_per_thread = 4;

struct Shift {
  ops::Warp warp;
  int row_runs = 0;
  int runs = 0;
  Divisor by_row_runs;
};

/// Twelve bytes of RGB.
using PixelRun = unsigned[3];

/// Whether pixel (x, y) of the source's plane has the fill colour.
__device__ bool is_filled(Size size, bool clamps, int x, int y) {
  return !clamps && (x < 0 || y < 0 || x >= size.width || y >= size.height);
}

/// Where a run's pixels lie in the source.
struct Trail {
  int2 first;
  int2 step;

  __device__ int2 at(int i) const { return {first.x + i * step.x, first.y + i * step.y}; }
  __device__ bool is_inside(Size size) const {
    return !is_filled(size, false, first.x, first.y) &&
           !is_filled(size, false, at(run_pixels - 1).x, at(run_pixels - 1).y);
  }
};

/// Takes the nearest pixel for any that lies outside.
__device__ void load_run(PixelRun& run, const Pixels& source, const Trail& trail) {
  if (source.format.channels == 3 && trail.step.x == 1 && trail.is_inside(source.size)) {
    const std::uint8_t* const first = source.row(trail.first.y) + 3 * trail.first.x;
    load_unaligned(run, first, first + sizeof run);
    return;
  }
  run[0] = run[1] = run[2] = 0;
#pragma unroll
  for (int i = 0; i < 3 * run_pixels; ++i) {
    const std::uint8_t* const row = source.row(min(max(trail.at(i / 3).y, 0), source.size.height - 1));
    const int column = min(max(trail.at(i / 3).x, 0), source.size.width - 1);
    run[i / 4] |= unsigned{row[source.format.channels == 3 ? 3 * column + i % 3 : column]} << i % 4 * 8;
  }
}

__device__ void store_four(const Pixels& target, Index first, float4 values) {
  if (target.format.type == DataType::f32) {
    __stcg(reinterpret_cast<float4*>(static_cast<float*>(target.data) + first), values);
  } else if (target.format.type == DataType::f16) {
    __stcg(reinterpret_cast<Quad*>(static_cast<Half*>(target.data) + first), narrow(values));
  } else {
    const auto pair = [](float low, float high) {
      return __byte_perm(PlainTarget::low_byte(low), PlainTarget::low_byte(high), 0x40);
    };
    __stcg(reinterpret_cast<unsigned*>(static_cast<std::uint8_t*>(target.data) + first),
           __byte_perm(pair(values.x, values.y), pair(values.z, values.w), 0x5410));
  }
}

/// Stores run `number`, if the target has it. The whole warp must call it, with neighbouring numbers.
__device__ void store_run(const PlainTarget& target, int number, int runs,
                          const float (&colours)[run_pixels][3]) {
  if (target.planar) {
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      const auto at = [&](int i) { return target.value(colours[i], c); };
      if (number < runs)
        store_four(target.pixels, (Index{c} * runs + number) * run_pixels, {at(0), at(1), at(2), at(3)});
    }
    return;
  }
  // Lanes swap their values so that each store covers whole sectors.
  __shared__ float4 swapped[shift_threads / warp_lanes][3 * warp_lanes];
  float4* const fours = swapped[threadIdx.x / warp_lanes];
  const int lane = threadIdx.x % warp_lanes;
#pragma unroll
  for (int k = 0; k < 3; ++k) {
    const auto at = [&](int i) { return target.value(colours[(4 * k + i) / 3], (4 * k + i) % 3); };
    fours[3 * lane + k] = {at(0), at(1), at(2), at(3)};
  }
  __syncwarp();
#pragma unroll
  for (int k = 0; k < 3; ++k) {
    const int four = 3 * (number - lane) + k * warp_lanes + lane;
    if (four < 3 * runs) store_four(target.pixels, Index{four} * 4, fours[k * warp_lanes + lane]);
  }
  __syncwarp();
}

/// `WholeWords` needs a plain target whose runs all start on words.
template <bool WholeWords>
__global__ void __launch_bounds__(shift_threads) shift_kernel(const __grid_constant__ Ragged<Shift> shifts) {
  // Other targets take far more code for each pixel, so they go a run at a time.
  constexpr int together = WholeWords ? runs_per_thread : 1;
  const Placed<Shift>& mine = shifts.mine_in_shared();
  const ops::Warp& warp = mine.item.warp;
  const Pixels source = warp.source;
  const PlainTarget target(warp);
  const auto whole = [](float x, float y) { return int2{static_cast<int>(x), static_cast<int>(y)}; };
  const Affine& map = warp.to_source;
  const auto trail_of = [across = whole(map.a, map.d), down = whole(map.b, map.e),
                         origin = whole(map.c, map.f)](int2 place) {
    return Trail{
        {origin.x + place.x * across.x + place.y * down.x, origin.y + place.x * across.y + place.y * down.y},
        across};
  };
  const int count = mine.item.runs;
  const int first = (blockIdx.x - mine.first_block) * shift_threads * together + threadIdx.x;

  int2 places[together];
  PixelRun runs[together];
#pragma unroll
  for (int turn = 0; turn < together; ++turn) {
    const int number = min(first + turn * shift_threads, count - 1);
    const int y = mine.item.by_row_runs.divide(number);
    places[turn] = {(number - y * mine.item.row_runs) * run_pixels, y};
    load_run(runs[turn], source, trail_of(places[turn]));
  }

#pragma unroll
  for (int turn = 0; turn < together; ++turn) {
    const int number = first + turn * shift_threads;
    const auto [x, y] = places[turn];
    float colours[run_pixels][3];
#pragma unroll
    for (int i = 0; i < 3 * run_pixels; ++i) {
      colours[i / 3][i % 3] = static_cast<float>(runs[turn][i / 4] >> i % 4 * 8 & 0xffU) * (1.F / 255);
    }
    if (const Trail trail = trail_of(places[turn]); !trail.is_inside(source.size)) {
#pragma unroll
      for (int i = 0; i < 3 * run_pixels; ++i) {
        if (is_filled(source.size, warp.border == ops::Border::edge, trail.at(i / 3).x, trail.at(i / 3).y))
          colours[i / 3][i % 3] = warp.fill[i % 3];
      }
    }
    if constexpr (WholeWords) {
      store_run(target, number, count, colours);
    } else if (number < count) {
#pragma unroll
      for (int i = 0; i < run_pixels; ++i) {
        if (x + i < target.pixels.size.width)
          warp.store(x + i, y, {colours[i][0], colours[i][1], colours[i][2], 1});
      }
    }
  }
}

template <bool WholeWords>
void launch_shift_kernel(cuda::Staging& staging, std::span<const Shift> shifts) {
  const auto blocks_for = [](const Shift& shift) {
    return ceil_div(shift.runs, shift_threads * (WholeWords ? runs_per_thread : 1));
  };
  launch_ragged("shift", staging, shifts, blocks_for, [&](const Ragged<Shift>& ragged, unsigned blocks) {
    shift_kernel<WholeWords><<<blocks, shift_threads, 0, staging.stream().get()>>>(ragged);
  });
}

bool stores_whole_words(const ops::Warp& warp) {
  return has_plain_target(warp) && warp.target.size.width % run_pixels == 0 &&
         reinterpret_cast<std::uintptr_t>(warp.target.data) % 16 == 0;
}

}  // namespace

bool is_shift(const ops::Warp& warp) {
  const Affine& map = warp.to_source;
  const auto is_unit = [](float value) { return std::fabs(value) == 1; };
  const bool keeps_grid = (is_unit(map.a) && is_unit(map.e) && map.b == 0 && map.d == 0) ||
                          (is_unit(map.b) && is_unit(map.d) && map.a == 0 && map.e == 0);
  ops::Warp unturned = warp;
  unturned.to_source = Affine::translation({map.c, map.f});
  return keeps_grid && is_upright_and_opaque(unturned) && map.c == std::round(map.c) &&
         map.f == std::round(map.f) && warp.target.size.area() < Index{1} << 30U;
}

std::vector<ops::Warp> launch_shifts(cuda::Staging& staging, std::span<const ops::Warp> warps) {
  std::vector<ops::Warp> others;
  std::vector<Shift> by_words;
  std::vector<Shift> by_pixels;
  for (const ops::Warp& warp : warps) {
    if (!is_shift(warp)) {
      others.push_back(warp);
      continue;
    }
    const int row_runs = static_cast<int>(ceil_div(warp.target.size.width, run_pixels));
    (stores_whole_words(warp) ? by_words : by_pixels)
        .push_back({warp, row_runs, row_runs * warp.target.size.height, Divisor(row_runs)});
  }
  launch_shift_kernel<true>(staging, by_words);
  launch_shift_kernel<false>(staging, by_pixels);
  return others;
}

}  // namespace facemill::kernels
