// A block makes a tile of the target in two passes. First each warp filters source rows down into one row of
// shared memory, two rows and four bytes at a time; then each thread filters across for a run of pixels.
#include "kernels/pixel_runs.cuh"

namespace facemill::kernels {
namespace {

constexpr int tile_rows = 8;
constexpr int widest_tile = warp_lanes * run_pixels;
constexpr int resize_threads = tile_rows * warp_lanes;
constexpr int span_bytes = 1024;  ///< Of a source row, at most, for one tile.
constexpr int most_row_taps = 256;
constexpr int most_column_weights = 2304;
constexpr int weight_one = 1 << 14;
constexpr int dropped_bits = 8;  ///< Between the passes, so that a value and its overshoot fit 16 bits.

struct Resize {
  ops::Warp warp;
  int tile_width = 0;
  int tiles_across = 0;
  int column_taps = 0;
  float stretch_x = 1;
  float stretch_y = 1;
};

/// The source positions behind one row or column of the target.
struct Reach {
  int first;
  int count;
  float share;  ///< Of the filter's weight that falls on the source; the fill colour has the rest.
};

struct Tile {
  Reach rows[tile_rows];
  Reach columns[widest_tile];
  alignas(4) std::int16_t row_weights[tile_rows][most_row_taps];
  std::int16_t column_weights[most_column_weights];
  /// The two spare words put neighbouring rows in different banks.
  alignas(8) std::int16_t filtered[tile_rows][span_bytes + 4];
};

/// Writes `count` weights and then a zero. Rounding their running total keeps their sum exact.
__device__ Reach weigh(std::int16_t* weights, const ops::Warp& warp, float centre, float stretch, int size) {
  const ops::Taps taps(warp.filter, centre, stretch);
  const int first = min(max(taps.first, 0), size - 1);
  const int last = min(max(taps.last, 0), size - 1);
  const auto counts = [&](int i) { return warp.border == ops::Border::edge || (i >= 0 && i < size); };
  float all = 0;
  float found = 0;
  for (int i = taps.first; i <= taps.last; ++i) {
    const float weight = taps.weight(i);
    all += weight;
    if (counts(i)) found += weight;
  }
  const bool skips = warp.border == ops::Border::skip;
  const bool outside =
      found == 0 || (skips && !(centre >= -0.5F && centre < static_cast<float>(size) - 0.5F));
  const float gain = outside ? 0.F : weight_one / (skips ? found : all);
  float running = 0;
  int given = 0;
  for (int i = taps.first; i <= taps.last; ++i) {
    if (counts(i)) running += taps.weight(i);
    // Taps beyond an edge are gathered into the edge pixel's weight.
    if (i != taps.last && (i < first || i >= last)) continue;
    const int due = __float2int_rn(running * gain);
    weights[min(max(i, first), last) - first] = static_cast<std::int16_t>(due - given);
    given = due;
  }
  weights[last - first + 1] = 0;
  return {first, last - first + 1, static_cast<float>(given) / weight_one};
}

/// Adds each byte of `upper` and `lower`, times the low and the high half of `weights`, to its own sum.
__device__ inline void add_rows(int (&sums)[4], unsigned upper, unsigned lower, unsigned weights) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const unsigned pairs = __byte_perm(upper, lower, half == 0 ? 0x5140 : 0x7362);
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sums[2 * half]) : "r"(weights), "r"(pairs));
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sums[2 * half + 1]) : "r"(weights), "r"(pairs));
  }
}

template <bool Aligned>
__device__ void filter_down(Tile& tile, const Pixels& source, int first_byte, int words) {
  constexpr int lane_words = 4;
  const int row = threadIdx.x / warp_lanes;
  const Reach reach = tile.rows[row];
  const std::size_t pitch = source.row_bytes();
  const std::uint8_t* const end = source.row(source.size.height);
  const auto load = [&](const std::uint8_t* address) {
    return Aligned ? __ldg(reinterpret_cast<const unsigned*>(address)) : load_unaligned(address, end);
  };
  for (int word = threadIdx.x % warp_lanes; word < words; word += lane_words * warp_lanes) {
    int sums[lane_words][4];
#pragma unroll
    for (int i = 0; i < 4 * lane_words; ++i) sums[i / 4][i % 4] = 1 << (dropped_bits - 1);
    const std::uint8_t* upper = source.row(reach.first) + first_byte + 4 * word;
#pragma unroll 2
    for (int tap = 0; tap < reach.count; tap += 2, upper += 2 * pitch) {
      const std::uint8_t* const lower = tap + 1 < reach.count ? upper + pitch : upper;
      const unsigned weights = *reinterpret_cast<const unsigned*>(&tile.row_weights[row][tap]);
#pragma unroll
      for (int k = 0; k < lane_words; ++k) {
        const bool wanted = word + k * warp_lanes < words;
        add_rows(sums[k], wanted ? load(upper + 4 * k * warp_lanes) : 0,
                 wanted ? load(lower + 4 * k * warp_lanes) : 0, weights);
      }
    }
#pragma unroll
    for (int k = 0; k < lane_words; ++k) {
      // The middle two bytes of each sum.
      const uint2 packed{__byte_perm(sums[k][0], sums[k][1], 0x6521),
                         __byte_perm(sums[k][2], sums[k][3], 0x6521)};
      if (word + k * warp_lanes < words)
        *reinterpret_cast<uint2*>(&tile.filtered[row][4 * (word + k * warp_lanes)]) = packed;
    }
  }
}

template <int Channels>
__device__ void filter_across(float (&colour)[3], const Tile& tile, const Resize& resize, int row, int column,
                              int first_byte) {
  const Reach reach = tile.columns[column];
  const std::int16_t* const weights = &tile.column_weights[column * resize.column_taps];
  const std::int16_t* const values = &tile.filtered[row][reach.first * Channels - first_byte];
  int sums[Channels] = {};
#pragma unroll 2
  for (int tap = 0; tap < reach.count; ++tap) {
#pragma unroll
    for (int c = 0; c < Channels; ++c) sums[c] += weights[tap] * values[tap * Channels + c];
  }
  constexpr float unit = static_cast<float>(1 << dropped_bits) / weight_one / weight_one;
  const float filled = 255 * (1 - reach.share * tile.rows[row].share);
#pragma unroll
  for (int c = 0; c < 3; ++c)
    colour[c] = static_cast<float>(sums[c % Channels]) * unit + resize.warp.fill[c] * filled;
}

template <bool WholeWords>
__global__ void __launch_bounds__(resize_threads)
    resize_kernel(const __grid_constant__ Ragged<Resize> resizes) {
  __shared__ Tile tile;
  const Placed<Resize>& mine = resizes.mine_in_shared();
  const Resize& resize = mine.item;
  const ops::Warp& warp = resize.warp;
  const Pixels source = warp.source;
  const unsigned number = blockIdx.x - mine.first_block;
  const int left = number % resize.tiles_across * resize.tile_width;
  const int top = number / resize.tiles_across * tile_rows;
  const int width = min(resize.tile_width, warp.target.size.width - left);
  const int height = min(tile_rows, warp.target.size.height - top);

  if (const int column = threadIdx.x; column < width) {
    const float centre = warp.to_source({static_cast<float>(left + column), 0}).x;
    tile.columns[column] = weigh(&tile.column_weights[column * resize.column_taps], warp, centre,
                                 resize.stretch_x, source.size.width);
  } else if (const int row = column - widest_tile; row >= 0 && row < height) {
    const float centre = warp.to_source({0, static_cast<float>(top + row)}).y;
    tile.rows[row] = weigh(tile.row_weights[row], warp, centre, resize.stretch_y, source.size.height);
  }
  __syncthreads();

  const int first_byte = tile.columns[0].first * source.format.channels / 4 * 4;
  const int end_byte =
      (tile.columns[width - 1].first + tile.columns[width - 1].count) * source.format.channels;
  const int words = (end_byte - first_byte + 3) / 4;
  if (threadIdx.x / warp_lanes < height) {
    if ((reinterpret_cast<std::uintptr_t>(source.data) | source.row_bytes()) % 4 == 0) {
      filter_down<true>(tile, source, first_byte, words);
    } else {
      filter_down<false>(tile, source, first_byte, words);
    }
  }
  __syncthreads();

  const int row = threadIdx.x % tile_rows;
  const int column = threadIdx.x / tile_rows * run_pixels;
  if (row >= height || column >= width) return;
  PixelRun run;
#pragma unroll
  for (int i = 0; i < run_pixels; ++i) {
    if (source.format.channels == 3) {
      filter_across<3>(run[i], tile, resize, row, min(column + i, width - 1), first_byte);
    } else {
      filter_across<1>(run[i], tile, resize, row, min(column + i, width - 1), first_byte);
    }
  }
  store_run<WholeWords>(warp, left + column, top + row, run);
}

/// A tile width of 0 means that the filter is too wide for shared memory.
Resize plan_tiles(const ops::Warp& warp) {
  Resize resize{warp};
  if (!is_upright_and_opaque(warp) || warp.to_source.a > span_bytes || warp.to_source.e > span_bytes)
    return resize;
  resize.stretch_x = ops::filter_stretch(warp.filter, warp.to_source.a, 0);
  resize.stretch_y = ops::filter_stretch(warp.filter, 0, warp.to_source.e);
  // One more for rounding, and one for the closing zero.
  const auto taps_for = [&](float stretch) {
    return static_cast<int>(std::ceil(2 * ops::filter_radius(warp.filter) * stretch)) + 2;
  };
  resize.column_taps = taps_for(resize.stretch_x);
  if (taps_for(resize.stretch_y) > most_row_taps) return resize;
  const int span_pixels = (span_bytes - 3) / warp.source.format.channels;
  const float fitting = static_cast<float>(span_pixels - resize.column_taps) / warp.to_source.a + 1;
  const int widest = std::min(static_cast<int>(std::clamp<float>(fitting, 0, widest_tile)),
                              most_column_weights / resize.column_taps);
  resize.tile_width = widest / run_pixels * run_pixels;
  if (resize.tile_width > 0)
    resize.tiles_across = static_cast<int>(ceil_div(warp.target.size.width, resize.tile_width));
  return resize;
}

template <bool WholeWords>
void launch_resize_kernel(cuda::Staging& staging, std::span<const Resize> resizes) {
  const auto blocks_for = [](const Resize& resize) {
    return resize.tiles_across * ceil_div(resize.warp.target.size.height, tile_rows);
  };
  launch_ragged("resize", staging, resizes, blocks_for, [&](const Ragged<Resize>& ragged, unsigned blocks) {
    resize_kernel<WholeWords><<<blocks, resize_threads, 0, staging.stream().get()>>>(ragged);
  });
}

}  // namespace

std::vector<ops::Warp> launch_resizes(cuda::Staging& staging, std::span<const ops::Warp> warps) {
  std::vector<ops::Warp> others;
  std::vector<Resize> by_words;
  std::vector<Resize> by_pixels;
  for (const ops::Warp& warp : warps) {
    if (const Resize resize = plan_tiles(warp); resize.tile_width > 0) {
      (stores_whole_words(warp) ? by_words : by_pixels).push_back(resize);
    } else {
      others.push_back(warp);
    }
  }
  launch_resize_kernel<true>(staging, by_words);
  launch_resize_kernel<false>(staging, by_pixels);
  return others;
}

}  // namespace facemill::kernels
