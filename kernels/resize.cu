// A block makes a tile of the target. It works out the tile's weights once; then each warp takes a row at a
// time, filters the source down into shared memory, sixteen bytes a lane, and filters that across.
#include "kernels/opaque.cuh"

namespace facemill::kernels {
namespace {

constexpr int resize_warps = 8;
constexpr int resize_threads = resize_warps * warp_lanes;
/// Each of these has a row in shared memory. The others only help with the weights.
constexpr int filtering_warps = is_for_turing ? 6 : resize_warps;
constexpr int widest_tile = 256;
constexpr int tallest_tile = 64;
constexpr int lane_bytes = 16;
constexpr int span_bytes = 3 * warp_lanes * lane_bytes;  ///< Of a source row, at most, for one tile.
constexpr int most_row_weights = 2048;
constexpr int most_column_weights = 3584;
constexpr int weight_one = 1 << 14;
constexpr int dropped_bits = 8;  ///< Between the passes, so that a value and its overshoot fit 16 bits.

struct ResizeAxis {
  float stretch = 1;
  int taps = 0;  ///< Room for one position's weights: even, and with a zero after the last.
  int tile = 0;
  int tiles = 0;
};

struct Resize {
  ops::Warp warp;
  ResizeAxis x;
  ResizeAxis y;
};

/// The source positions behind one row or column of the target.
struct alignas(8) Reach {
  int first;
  std::int16_t count;
  std::int16_t weight;  ///< That falls on the source; the fill colour has the rest.
};

struct Tile {
  Reach rows[tallest_tile];
  Reach columns[widest_tile];
  alignas(4) std::int16_t row_weights[most_row_weights];
  alignas(4) std::int16_t column_weights[most_column_weights];
  /// A row for each warp. The spare values meet only the closing zero weight.
  alignas(16) std::int16_t filtered[filtering_warps][span_bytes + 8];
};

/// Writes `count` weights and then a zero. Rounding their running total keeps their sum exact.
__device__ Reach weigh(std::int16_t* weights, const ops::Warp& warp, float centre, float stretch, int size) {
  const ops::Taps taps(warp.filter, centre, stretch);
  const int first = min(max(taps.first, 0), size - 1);
  const int last = min(max(taps.last, 0), size - 1);
  const ops::Border border = warp.border;
  const auto counts = [&](int i) { return border == ops::Border::edge || (i >= 0 && i < size); };
  float all = 0;
  float found = 0;
#pragma unroll 1
  for (int i = taps.first; i <= taps.last; ++i) {
    const float weight = taps.weight(i);
    all += weight;
    if (counts(i)) found += weight;
  }
  const bool skips = border == ops::Border::skip;
  const bool outside =
      found == 0 || (skips && !(centre >= -0.5F && centre < static_cast<float>(size) - 0.5F));
  const float gain = outside ? 0.F : weight_one / (skips ? found : all);
  float running = 0;
  int given = 0;
#pragma unroll 1
  for (int i = taps.first; i <= taps.last; ++i) {
    if (counts(i)) running += taps.weight(i);
    // Taps beyond an edge are gathered into the edge pixel's weight.
    if (i != taps.last && (i < first || i >= last)) continue;
    const int due = __float2int_rn(running * gain);
    weights[min(max(i, first), last) - first] = static_cast<std::int16_t>(due - given);
    given = due;
  }
  weights[last - first + 1] = 0;
  return {first, static_cast<std::int16_t>(last - first + 1), static_cast<std::int16_t>(given)};
}

/// Adds each byte of `upper` and `lower`, times the low and the high half of `weights`, to its own sum.
__device__ void add_rows(int (&sums)[4], unsigned upper, unsigned lower, unsigned weights) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const unsigned pairs = __byte_perm(upper, lower, half == 0 ? 0x5140 : 0x7362);
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sums[2 * half]) : "r"(weights), "r"(pairs));
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sums[2 * half + 1]) : "r"(weights), "r"(pairs));
  }
}

/// The part of every source row that a tile needs.
struct Span {
  const std::uint8_t* top;
  const std::uint8_t* picture_end;
  std::size_t pitch;
  int first_byte;
  int bytes;
};

template <bool Aligned>
__device__ void filter_down(std::int16_t* filtered, const Span& span, Reach reach,
                            const std::int16_t* weights) {
  const auto load = [&](unsigned(&words)[4], const std::uint8_t* address) {
    if constexpr (Aligned) {
      *reinterpret_cast<uint4*>(words) = __ldg(reinterpret_cast<const uint4*>(address));
    } else {
      load_unaligned(words, address, span.picture_end);
    }
  };
#pragma unroll 1
  for (int byte = threadIdx.x % warp_lanes * lane_bytes; byte < span.bytes; byte += warp_lanes * lane_bytes) {
    int sums[4][4];
#pragma unroll
    for (int i = 0; i < lane_bytes; ++i) sums[i / 4][i % 4] = 1 << (dropped_bits - 1);
    const std::uint8_t* address = span.top + reach.first * span.pitch + byte;
#pragma unroll 2
    for (int tap = 0; tap < reach.count; tap += 2, address += 2 * span.pitch) {
      alignas(16) unsigned upper[4];
      alignas(16) unsigned lower[4];
      load(upper, address);
      load(lower, tap + 1 < reach.count ? address + span.pitch : address);
      const unsigned pair = *reinterpret_cast<const unsigned*>(weights + tap);
#pragma unroll
      for (int k = 0; k < 4; ++k) add_rows(sums[k], upper[k], lower[k], pair);
    }
    const auto middle_bytes = [&](int i) {
      return __byte_perm(sums[i / 4][i % 4], sums[i / 4][i % 4 + 1], 0x6521);
    };
#pragma unroll
    for (int i = 0; i < lane_bytes; i += 8) {
      *reinterpret_cast<uint4*>(filtered + byte + i) = {middle_bytes(i), middle_bytes(i + 2),
                                                        middle_bytes(i + 4), middle_bytes(i + 6)};
    }
  }
}

template <int Channels>
__device__ void filter_across(int (&sums)[3], const std::int16_t* values, int count,
                              const std::int16_t* weights) {
  sums[0] = sums[1] = sums[2] = 0;
#pragma unroll 1
  for (const std::int16_t* const end = weights + count; weights < end; weights += 2, values += 2 * Channels) {
    const short2 pair = *reinterpret_cast<const short2*>(weights);
#pragma unroll
    for (int c = 0; c < Channels; ++c) sums[c] += pair.x * values[c] + pair.y * values[Channels + c];
  }
  if (Channels == 1) sums[1] = sums[2] = sums[0];
}

template <class Element>
__global__ void __launch_bounds__(resize_threads, is_for_turing ? 2 : 3)
    resize_kernel(const __grid_constant__ Ragged<Resize> resizes) {
  __shared__ Tile tile;
  static_assert(!is_for_turing || sizeof tile + sizeof(Placed<Resize>) <= turing_shared_bytes);
  const Placed<Resize>& mine = resizes.mine_in_shared();
  const ops::Warp& warp = mine.item.warp;
  const ResizeAxis across = mine.item.x;
  const ResizeAxis down = mine.item.y;
  const Pixels source = warp.source;
  const unsigned number = blockIdx.x - mine.first_block;
  const int left = number % across.tiles * across.tile;
  const int top = number / across.tiles * down.tile;
  const int width = min(across.tile, warp.target.size.width - left);
  const int height = min(down.tile, warp.target.size.height - top);

  if (const int column = threadIdx.x; column < width) {
    const float centre = warp.to_source({static_cast<float>(left + column), 0}).x;
    tile.columns[column] =
        weigh(&tile.column_weights[column * across.taps], warp, centre, across.stretch, source.size.width);
  }
  if (const int row = resize_threads - 1 - threadIdx.x; row < height) {
    const float centre = warp.to_source({0, static_cast<float>(top + row)}).y;
    tile.rows[row] =
        weigh(&tile.row_weights[row * down.taps], warp, centre, down.stretch, source.size.height);
  }
  __syncthreads();

  if (threadIdx.x / warp_lanes >= filtering_warps) return;

  const int channels = std::is_void_v<Element> ? source.format.channels : 3;
  const int first_byte = tile.columns[0].first * channels / lane_bytes * lane_bytes;
  const int end_byte = (tile.columns[width - 1].first + tile.columns[width - 1].count) * channels;
  const Span span{source.row(0) + first_byte, source.row(source.size.height), source.row_bytes(), first_byte,
                  end_byte - first_byte};
  const bool aligned = (reinterpret_cast<std::uintptr_t>(source.data) | span.pitch) % lane_bytes == 0;
  const PlainTarget target(warp);
  std::int16_t* const filtered = tile.filtered[threadIdx.x / warp_lanes];

#pragma unroll 1
  for (int row = threadIdx.x / warp_lanes; row < height; row += filtering_warps) {
    const Reach rows = tile.rows[row];
    if (aligned) {
      filter_down<true>(filtered, span, rows, &tile.row_weights[row * down.taps]);
    } else {
      filter_down<false>(filtered, span, rows, &tile.row_weights[row * down.taps]);
    }
    __syncwarp();
#pragma unroll 1
    for (int column = threadIdx.x % warp_lanes; column < width; column += warp_lanes) {
      const Reach columns = tile.columns[column];
      const std::int16_t* const values = filtered + (columns.first * channels - span.first_byte);
      int sums[3];
      if (channels == 3) {
        filter_across<3>(sums, values, columns.count, &tile.column_weights[column * across.taps]);
      } else {
        filter_across<1>(sums, values, columns.count, &tile.column_weights[column * across.taps]);
      }
      constexpr float unit = 1.F / weight_one / weight_one;
      float colour[3];
#pragma unroll
      for (int c = 0; c < 3; ++c)
        colour[c] = static_cast<float>(sums[c]) * (unit * (1 << dropped_bits) / 255);
      if (const int missing = weight_one * weight_one - columns.weight * rows.weight; missing != 0) {
#pragma unroll
        for (int c = 0; c < 3; ++c) colour[c] += warp.fill[c] * (static_cast<float>(missing) * unit);
      }
      store_pixel<Element>(warp, target, left + column, top + row, colour);
    }
    __syncwarp();
  }
}

/// `longest` is the longest tile, given the room that one position's weights take.
template <class Longest>
ResizeAxis plan_axis(ops::Filter filter, float step, int side, Longest longest) {
  ResizeAxis axis{.stretch = ops::filter_stretch(filter, step, 0)};
  // One more for rounding, and one for the closing zero.
  axis.taps = static_cast<int>(
      round_up(static_cast<int>(std::ceil(2 * ops::filter_radius(filter) * axis.stretch)) + 2, 2));
  axis.tile = longest(axis.taps);
  if (axis.tile > 0) axis.tiles = static_cast<int>(ceil_div(side, axis.tile));
  return axis;
}

/// There are no tiles if the warp is not for this kernel, or its filter is too wide for shared memory.
Resize plan_tiles(const ops::Warp& warp) {
  const Affine& map = warp.to_source;
  if (!is_upright_and_opaque(warp) || map.a > span_bytes || map.e > span_bytes ||
      warp.target.size.area() >= Index{1} << 29U)
    return {};
  const auto widest = [&](int taps) {
    const int span_pixels = (span_bytes - lane_bytes + 1) / warp.source.format.channels;
    const float fitting = static_cast<float>(span_pixels - taps) / map.a + 1;
    return std::min(static_cast<int>(std::clamp<float>(fitting, 0, widest_tile)), most_column_weights / taps);
  };
  const auto tallest = [&](int taps) {
    constexpr float source_rows = 128;  // Enough to repay the weights; more would leave too few blocks.
    const int wanted = static_cast<int>(
        round_up(static_cast<int>(std::clamp<float>(source_rows / map.e, 1, tallest_tile)), resize_warps));
    return std::min(wanted, most_row_weights / taps);
  };
  return {warp, plan_axis(warp.filter, map.a, warp.target.size.width, widest),
          plan_axis(warp.filter, map.e, warp.target.size.height, tallest)};
}

Index tile_count(const Resize& resize) { return Index{resize.x.tiles} * resize.y.tiles; }

template <class Element>
void launch_resize_kernel(cuda::Staging& staging, std::span<const Resize> resizes) {
  launch_ragged("resize", staging, resizes, tile_count, [&](const Ragged<Resize>& ragged, unsigned blocks) {
    resize_kernel<Element><<<blocks, resize_threads, 0, staging.stream().get()>>>(ragged);
  });
}

}  // namespace

std::vector<ops::Warp> launch_resizes(cuda::Staging& staging, std::span<const ops::Warp> warps) {
  std::vector<ops::Warp> others;
  std::vector<Resize> to_bytes;
  std::vector<Resize> to_halves;
  std::vector<Resize> to_floats;
  std::vector<Resize> to_any;
  for (const ops::Warp& warp : warps) {
    const Resize resize = plan_tiles(warp);
    const DataType type = warp.target.format.type;
    if (tile_count(resize) == 0) {
      others.push_back(warp);
    } else if (!has_plain_target(warp) || warp.source.format.channels != 3) {
      to_any.push_back(resize);
    } else {
      (type == DataType::u8 ? to_bytes : type == DataType::f16 ? to_halves : to_floats).push_back(resize);
    }
  }
  launch_resize_kernel<std::uint8_t>(staging, to_bytes);
  launch_resize_kernel<__half>(staging, to_halves);
  launch_resize_kernel<float>(staging, to_floats);
  launch_resize_kernel<void>(staging, to_any);
  return others;
}

}  // namespace facemill::kernels
