#include "kernels/pixel_runs.cuh"

namespace facemill::kernels {
namespace {

constexpr int shift_threads = 256;
constexpr int runs_per_thread = 4;

struct Shift {
  ops::Warp warp;
  int row_runs = 0;
  int runs = 0;
  Divisor by_row_runs;
};

__device__ void load_run(PixelRun& run, const ops::Warp& warp, int x, int y) {
  const Pixels source = warp.source;
  if (source.format.channels == 3 && x >= 0 && x + run_pixels <= source.size.width && y >= 0 &&
      y < source.size.height) {
    const std::uint8_t* const first = source.row(y) + 3 * x;
#pragma unroll
    for (int k = 0; k < 3; ++k) {
      const unsigned word = load_unaligned(first + 4 * k, first + 3 * run_pixels);
#pragma unroll
      for (int i = 0; i < 4; ++i)
        run[(4 * k + i) / 3][(4 * k + i) % 3] = static_cast<float>(word >> 8 * i & 0xffU);
    }
    return;
  }
  const bool clamps = warp.border == ops::Border::edge;
  const int row = min(max(y, 0), source.size.height - 1);
#pragma unroll
  for (int i = 0; i < run_pixels; ++i) {
    const int column = min(max(x + i, 0), source.size.width - 1);
    const std::uint8_t* const pixel = source.row(row) + column * source.format.channels;
    const bool found = clamps || (row == y && column == x + i);
#pragma unroll
    for (int c = 0; c < 3; ++c)
      run[i][c] = found ? pixel[source.format.channels == 3 ? c : 0] : warp.fill[c] * 255;
  }
}

template <bool WholeWords>
__global__ void __launch_bounds__(shift_threads) shift_kernel(const __grid_constant__ Ragged<Shift> shifts) {
  const Placed<Shift>& mine = shifts.mine_in_shared();
  const Shift& shift = mine.item;
  const int first = (blockIdx.x - mine.first_block) * shift_threads * runs_per_thread + threadIdx.x;
  const auto position = [&](int turn) {
    const int number = min(first + turn * shift_threads, shift.runs - 1);
    const int y = shift.by_row_runs.divide(number);
    return int2{(number - y * shift.row_runs) * run_pixels, y};
  };
  const int2 offset{static_cast<int>(shift.warp.to_source.c), static_cast<int>(shift.warp.to_source.f)};
  PixelRun runs[runs_per_thread];
#pragma unroll
  for (int turn = 0; turn < runs_per_thread; ++turn) {
    load_run(runs[turn], shift.warp, position(turn).x + offset.x, position(turn).y + offset.y);
  }
#pragma unroll
  for (int turn = 0; turn < runs_per_thread; ++turn) {
    if (first + turn * shift_threads < shift.runs)
      store_run<WholeWords>(shift.warp, position(turn).x, position(turn).y, runs[turn]);
  }
}

template <bool WholeWords>
void launch_shift_kernel(cuda::Staging& staging, std::span<const Shift> shifts) {
  const auto blocks_for = [](const Shift& shift) {
    return ceil_div(shift.runs, shift_threads * runs_per_thread);
  };
  launch_ragged("shift", staging, shifts, blocks_for, [&](const Ragged<Shift>& ragged, unsigned blocks) {
    shift_kernel<WholeWords><<<blocks, shift_threads, 0, staging.stream().get()>>>(ragged);
  });
}

bool is_shift(const ops::Warp& warp) {
  const Affine& map = warp.to_source;
  return is_upright_and_opaque(warp) && map.a == 1 && map.e == 1 && map.c == std::round(map.c) &&
         map.f == std::round(map.f) && warp.target.size.area() < Index{1} << 30U;
}

}  // namespace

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
