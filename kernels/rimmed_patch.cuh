// A patch of a layer's outputs with a one-pixel rim, in shared memory, and a 3x3 depthwise layer that slides
// over it.
#pragma once

#include "kernels/strips.cuh"

namespace facemill::kernels {

inline constexpr int patch_side = 16;
inline constexpr int rimmed_side = patch_side + 2;
inline constexpr int rimmed_pixels = rimmed_side * rimmed_side;
using InnerPatch = Patch<patch_side, patch_side>;

/// Few warps with many rows each waste least on set-up, but a wide input would not fit their registers.
__host__ __device__ constexpr int warps_for(int in_chunks, int chunks) {
  return in_chunks == 4 || chunks == 4 ? 8 : 4;
}

/// Chunk by chunk, so that writing and reading it meet no bank conflicts.
template <int Chunks>
using RimmedPatch = Quad[Chunks][rimmed_pixels][chunk_quads];

/// One of a lane's pixels in a rimmed patch. Warps take tiles in turn, and a lane has two pixels of each.
///
/// Working out places would cost more than the layers do. So the first tiles are the rows of a square as
/// large as the inner patch, which lie at fixed steps, and only the last five gather the two rows and columns
/// that are left.
template <int Warps>
struct RimmedPlace {
  static constexpr int in_square = 2 * patch_side / Warps;
  static constexpr int left_over = rimmed_pixels - patch_side * patch_side;
  static constexpr int count =
      in_square + 2 * ((left_over + Warps * tile_pixels - 1) / (Warps * tile_pixels));

  unsigned x;
  unsigned y;
  bool exists = true;  ///< If not, the place is still in the patch, and may be read.

  /// `i` is below `count`, and known to the compiler.
  __device__ explicit RimmedPlace(int i)
      : x(i % 2 * 8 + threadIdx.x % warp_lanes / 4), y(i / 2 * Warps + threadIdx.x / warp_lanes) {
    if (i < in_square || y < rimmed_side) return;
    const unsigned number = (y - rimmed_side) * tile_pixels + x;
    exists = number < 2 * rimmed_side;
    x = patch_side + number % 2;
    y = exists ? number / 2 : 0;
  }

  __device__ int index() const { return y * rimmed_side + x; }
  __device__ bool is_inside(Cell patch, Size image) const {
    return exists & (patch.x - 1 + x < image.width) & (patch.y - 1 + y < image.height);
  }
};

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

/// What follows the depthwise layer's sums. `relu` has no ceiling.
enum class Ending : std::uint8_t { any_activation, relu, relu_and_pool };

/// A warp takes some rows of one chunk; a lane, half of that chunk down one column.
template <int InChunks, int Chunks, Ending End>
__device__ void slide_to_ending(const RimmedPatch<Chunks>& rimmed, const ImageRun& run,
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
  constexpr int shrink = End == Ending::relu_and_pool ? 2 : 1;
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
    if (done % shrink != shrink - 1) continue;
    __half2* const result = results[done].pairs;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if constexpr (End == Ending::relu_and_pool) {
        const __half2 own = at_least(results[done - 1].pairs[i], result[i]);
        result[i] = at_least(own, __shfl_xor_sync(~0U, own, 2));
      }
      result[i] = End == Ending::any_activation ? activate(slopes.pairs[i], layer.finish.ceiling, result[i])
                                                : at_least(result[i], as_halves(0));
    }
    output.put(results[done]);
  }
}

/// A `pool` needs a ReLU without a ceiling. The whole block must call it, once it has written its share of
/// the patch.
template <int InChunks, int Chunks>
__device__ void slide_over_patch(const RimmedPatch<Chunks>& rimmed, const ImageRun& run,
                                 const DepthwiseLayer& layer, Cell patch, bool pool) {
  if (pool) return slide_to_ending<InChunks, Chunks, Ending::relu_and_pool>(rimmed, run, layer, patch);
  if (layer.finish.rectifies && isinf(layer.finish.ceiling))
    return slide_to_ending<InChunks, Chunks, Ending::relu>(rimmed, run, layer, patch);
  slide_to_ending<InChunks, Chunks, Ending::any_activation>(rimmed, run, layer, patch);
}

}  // namespace facemill::kernels
