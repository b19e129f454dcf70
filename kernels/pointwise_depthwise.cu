// A 1x1 layer, a 3x3 depthwise layer and perhaps a pool in one pass. A block runs the first on tensor cores
// over a patch of the image and a one-pixel rim, into shared memory, and slides the second over that.
#include "kernels/strips.cuh"

namespace facemill::kernels {
namespace {

constexpr int patch_side = 16;
constexpr int rimmed_side = patch_side + 2;
constexpr int rimmed_pixels = rimmed_side * rimmed_side;
constexpr int rimmed_tiles = (rimmed_pixels + tile_pixels - 1) / tile_pixels;

/// Few warps with many rows each waste least on set-up, but a wide input would not fit their registers.
__host__ __device__ constexpr int warps_for(int in_chunks, int chunks) {
  return in_chunks == 4 || chunks == 4 ? 8 : 4;
}

/// As many as leave each lane registers for its terms.
constexpr int blocks_at_once(int in_chunks, int chunks) {
  if (warps_for(in_chunks, chunks) == 4) return 8 - in_chunks - chunks;
  return in_chunks == 4 ? 2 : 3;
}

/// Chunk by chunk, so that both halves of the kernel touch it without bank conflicts.
template <int Chunks>
using RimmedPatch = Quad[Chunks][rimmed_tiles * tile_pixels][chunk_quads];

__host__ __device__ Size patch_grid(const ImageRun& run) {
  const auto count = [](unsigned side) { return static_cast<int>((side + patch_side - 1) / patch_side); };
  return {count(run.in_size.width), count(run.in_size.height)};
}

template <int InChunks, int Chunks>
__device__ void fill_patch(RimmedPatch<Chunks>& rimmed, const ImageRun& run, const DenseLayer& layer,
                           Cell patch) {
  constexpr int warps = warps_for(InChunks, Chunks);
  constexpr int rounds = (rimmed_tiles + warps - 1) / warps;
  const int warp = threadIdx.x / warp_lanes;
  const int own_quad = threadIdx.x % 4;
  const auto place_of = [&](int i) {
    return (i / 2 * warps + warp) * tile_pixels + i % 2 * 8 + threadIdx.x % warp_lanes / 4;
  };

  // All loads come first, so that they are in flight together.
  Quad terms[2 * rounds][InChunks];
  bool inside[2 * rounds];
#pragma unroll
  for (int i = 0; i < 2 * rounds; ++i) {
    const unsigned place = place_of(i);
    const unsigned x = patch.x - 1 + place % rimmed_side;
    const unsigned y = patch.y - 1 + place / rimmed_side;
    inside[i] = (place < rimmed_pixels) & (x < run.in_size.width) & (y < run.in_size.height);
    load_terms(terms[i], run, (patch.image * run.in_size.height + y) * run.in_size.width + x, inside[i]);
  }

#pragma unroll 1
  for (int chunk = 0; chunk < Chunks; ++chunk) {
    Quad results[2 * rounds];
    mix_channels(results, terms, layer, blockIdx.y * Chunks + chunk);
#pragma unroll
    for (int i = 0; i < 2 * rounds; ++i) {
      // The depthwise layer pads with zeros, not with this layer's bias.
      if (i / 2 * warps + warp < rimmed_tiles)
        rimmed[chunk][place_of(i)][own_quad] = inside[i] ? results[i] : Quad{};
    }
  }
}

/// Eight neighbouring channels.
struct alignas(16) Octet {
  __half2 pairs[4];

  __device__ static Octet of(Quad low, Quad high) {
    return {{as_halves(low.x), as_halves(low.y), as_halves(high.x), as_halves(high.y)}};
  }
  __device__ static Octet of(uint4 bits) { return of({bits.x, bits.y}, {bits.z, bits.w}); }
  __device__ Quad quad(int i) const { return {as_bits(pairs[2 * i]), as_bits(pairs[2 * i + 1])}; }
  __device__ static Octet load(cuda::DevicePtr<const float> values, int channel) {
    return of(narrow(load_vector<float4>(values, channel)),
              narrow(load_vector<float4>(values, channel + quad_channels)));
  }
};

/// A depthwise sum over an octet.
template <bool Precise>
struct OctetSum {
  Octet sum;

  OctetSum() = default;
  __device__ explicit OctetSum(const Octet& bias) : sum(bias) {}
  __device__ void add(const Octet& values, const Octet& weights) {
#pragma unroll
    for (int i = 0; i < 4; ++i) sum.pairs[i] = __hfma2(values.pairs[i], weights.pairs[i], sum.pairs[i]);
  }
  __device__ Octet total() const { return sum; }
};

/// In fp32, at over twice the cost.
template <>
struct OctetSum<true> {
  float4 low;
  float4 high;

  OctetSum() = default;
  __device__ explicit OctetSum(const Octet& bias) : low(widen(bias.quad(0))), high(widen(bias.quad(1))) {}
  __device__ void add(const Octet& values, const Octet& weights) {
    add_products(low, values.quad(0), weights.quad(0));
    add_products(high, values.quad(1), weights.quad(1));
  }
  __device__ Octet total() const { return Octet::of(narrow(low), narrow(high)); }
};

/// A lane's place in the output, which moves down a column.
template <bool WholeOctets>
class OutputColumn {
 public:
  __device__ OutputColumn(const ImageRun& run, int image, int x, int y, int channels, int channel,
                          bool writes)
      : next_(run.out +
              (Index{(image * run.out_size.height + y) * run.out_size.width + x} * channels + channel)),
        pitch_(run.out_size.width * channels),
        channels_left_(channels - channel),
        whole_(WholeOctets || channels % 8 == 0),
        rows_left_(writes && x < run.out_size.width && channel < channels ? run.out_size.height - y : 0) {}

  __device__ void put(const Octet& value) {
    if (rows_left_-- <= 0) return;
    if (whole_) {
      *reinterpret_cast<uint4*>(next_.get()) = *reinterpret_cast<const uint4*>(&value);
    } else {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        if (i < channels_left_) next_[i] = static_cast<Half>(as_bits(value.pairs[i / 2]) >> i % 2 * 16);
      }
    }
    next_ = next_ + pitch_;
  }

 private:
  cuda::DevicePtr<Half> next_;
  int pitch_;
  int channels_left_;
  bool whole_;
  int rows_left_;
};

/// A warp takes some rows of one chunk; a lane, half of that chunk down one column.
template <int InChunks, int Chunks, bool Pool>
__device__ void slide_over_patch(const RimmedPatch<Chunks>& rimmed, const ImageRun& run,
                                 const DepthwiseLayer& layer, Cell patch) {
  constexpr int rows = patch_side * Chunks / warps_for(InChunks, Chunks);
  // A narrow layer after a wide one is a detector's head, where fp16 sums would double the boxes' error.
  using Sum = OctetSum<InChunks == 4 && Chunks == 1>;
  const int warp = threadIdx.x / warp_lanes;
  const int chunk = warp % Chunks;
  const int first_row = warp / Chunks * rows;
  const int column = threadIdx.x % warp_lanes / 2;
  const int half = threadIdx.x % 2;
  const int channel = (blockIdx.y * Chunks + chunk) * chunk_channels + half * 8;

  // Loaded before the barrier, so that waiting for them and for the other warps is one wait.
  Octet weights[9];
#pragma unroll
  for (int tap = 0; tap < 9; ++tap)
    weights[tap] = Octet::of(load_vector<uint4>(layer.weights, tap * layer.padded_channels + channel));
  const Octet bias = Octet::load(layer.finish.bias, channel);
  const Octet slopes = Octet::load(layer.finish.slopes, channel);
  constexpr int shrink = Pool ? 2 : 1;
  OutputColumn<(Chunks > 1)> output(run, patch.image, (patch.x + column) / shrink,
                                    (patch.y + first_row) / shrink, layer.finish.channels, channel,
                                    column % shrink == 0);
  __syncthreads();
  if (patch.y + first_row >= run.in_size.height) return;

  // Each input row is read once, and added to the three output rows that it belongs to.
  Sum sums[rows];
  Octet results[rows];
#pragma unroll
  for (int row = 0; row < rows + 2; ++row) {
    if (row < rows) sums[row] = Sum(bias);
#pragma unroll
    for (int dx = 0; dx < 3; ++dx) {
      const Quad* const source = &rimmed[chunk][(first_row + row) * rimmed_side + column + dx][2 * half];
      const Octet value = Octet::of(*reinterpret_cast<const uint4*>(source));
#pragma unroll
      for (int dy = 0; dy < 3; ++dy) {
        if (row - dy >= 0 && row - dy < rows) sums[row - dy].add(value, weights[dy * 3 + dx]);
      }
    }
    const int done = row - 2;
    if (done < 0) continue;
    results[done] = sums[done].total();
    __half2* const result = results[done].pairs;
#pragma unroll
    for (int i = 0; i < 4; ++i) result[i] = activate(slopes.pairs[i], layer.finish.ceiling, result[i]);
    if (Pool && done % 2 == 0) continue;
    if constexpr (Pool) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const __half2 own = __hmax2(results[done - 1].pairs[i], result[i]);
        result[i] = __hmax2(own, __shfl_xor_sync(~0U, own, 2));
      }
    }
    output.put(results[done]);
  }
}

template <int InChunks, int Chunks>
__global__ void __launch_bounds__(warps_for(InChunks, Chunks) * warp_lanes, blocks_at_once(InChunks, Chunks))
    pointwise_depthwise_kernel(const __grid_constant__ Ragged<ImageRun> runs,
                               const __grid_constant__ DenseLayer first,
                               const __grid_constant__ DepthwiseLayer second, bool pool) {
  alignas(16) __shared__ RimmedPatch<Chunks> rimmed;
  const Placed<ImageRun>& mine = runs.mine();
  const Cell cell = Cell::number(blockIdx.x - mine.first_block, mine.item, patch_grid(mine.item));
  const Cell patch{cell.image, cell.x * patch_side, cell.y * patch_side};
  fill_patch<InChunks, Chunks>(rimmed, mine.item, first, patch);
  if (pool) {
    slide_over_patch<InChunks, Chunks, true>(rimmed, mine.item, second, patch);
  } else {
    slide_over_patch<InChunks, Chunks, false>(rimmed, mine.item, second, patch);
  }
}

}  // namespace

void launch_pointwise_depthwise(cuda::Staging& staging, std::span<const ImageRun> runs,
                                const DenseLayer& first, const DepthwiseLayer& second, bool pool) {
  launch_runs("pointwise-depthwise", staging, runs, patch_grid, 1,
              [&](const Ragged<ImageRun>& ragged, unsigned blocks) {
                with_chunks(first.in_channels, [&](auto in_chunks) {
                  with_chunks(first.finish.channels, [&](auto out_chunks) {
                    constexpr int ins = decltype(in_chunks)::value;
                    constexpr int outs = decltype(out_chunks)::value;
                    const dim3 grid(blocks, ceil_div(first.finish.channels, outs * chunk_channels));
                    pointwise_depthwise_kernel<ins, outs>
                        <<<grid, warps_for(ins, outs) * warp_lanes, 0, staging.stream().get()>>>(
                            ragged, first, second, pool);
                  });
                });
              });
}

}  // namespace facemill::kernels
