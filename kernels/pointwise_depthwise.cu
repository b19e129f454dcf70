// A 1x1 layer, a 3x3 depthwise layer and perhaps a pool in one pass. A block runs the first on tensor cores
// over a patch of the image and a one-pixel rim, into shared memory, and slides the second over that.
#include "kernels/quads.cuh"

namespace facemill::kernels {
namespace {

constexpr int patch_side = 16;
constexpr int rimmed_side = patch_side + 2;
constexpr int rimmed_pixels = rimmed_side * rimmed_side;
constexpr int rimmed_tiles = (rimmed_pixels + tile_pixels - 1) / tile_pixels;
constexpr int slab_quads = slab_channels / quad_channels;

/// With more warps, one slab would leave each too few rows to repay loading the depthwise weights.
__host__ __device__ constexpr int warps_for(int slabs) { return slabs == 1 ? 4 : 8; }

/// Slab by slab, so that both halves of the kernel touch it without bank conflicts.
template <int Slabs>
using RimmedPatch = Quad[Slabs][rimmed_tiles * tile_pixels][slab_quads];

struct Patch {
  int image;
  int x;
  int y;

  __host__ __device__ static int count(int side) { return (side + patch_side - 1) / patch_side; }

  __device__ static Patch number(unsigned n, Size size) {
    const unsigned row = n / count(size.width);
    const unsigned image = row / count(size.height);
    return {static_cast<int>(image), static_cast<int>(n - row * count(size.width)) * patch_side,
            static_cast<int>(row - image * count(size.height)) * patch_side};
  }
};

template <int InSlabs, int Slabs>
__device__ void fill_patch(RimmedPatch<Slabs>& rimmed, const ImageRun& run, const DenseLayer& layer,
                           Patch patch) {
  constexpr int warps = warps_for(Slabs);
  constexpr int rounds = (rimmed_tiles + warps - 1) / warps;
  const int warp = threadIdx.x / warp_lanes;
  const int own_quad = threadIdx.x % 4;
  const auto place_of = [&](int i) {
    return (i / 2 * warps + warp) * tile_pixels + i % 2 * 8 + threadIdx.x % warp_lanes / 4;
  };

  // All loads come first, so that they are in flight together.
  Quad terms[2 * rounds][InSlabs];
  bool inside[2 * rounds];
#pragma unroll
  for (int i = 0; i < 2 * rounds; ++i) {
    const unsigned place = place_of(i);
    const unsigned x = patch.x - 1 + place % rimmed_side;
    const unsigned y = patch.y - 1 + place / rimmed_side;
    inside[i] = place < rimmed_pixels && x < run.in_size.width && y < run.in_size.height;
    const int pixel = (patch.image * run.in_size.height + y) * run.in_size.width + x;
#pragma unroll
    for (int slab = 0; slab < InSlabs; ++slab) {
      const int channel = slab * slab_channels + own_quad * quad_channels;
      terms[i][slab] = load_whole_quad(run.in, pixel, layer.in_channels, channel,
                                       inside[i] && channel < layer.in_channels);
    }
  }

#pragma unroll 1
  for (int slab = 0; slab < Slabs; ++slab) {
    const int out_slab = blockIdx.y * Slabs + slab;
    const int channel = out_slab * slab_channels + own_quad * quad_channels;
    const float4 bias = load_vector<float4>(layer.finish.bias, channel);
    const float4 slopes = load_vector<float4>(layer.finish.slopes, channel);
    uint4 fragments[InSlabs];
#pragma unroll
    for (int k = 0; k < InSlabs; ++k)
      fragments[k] = k < layer.term_slabs ? load_fragment(layer, out_slab, k) : uint4{};
#pragma unroll
    for (int i = 0; i < 2 * rounds; i += 2) {
      if (i / 2 * warps + warp >= rimmed_tiles) break;
      float4 sums[2] = {bias, bias};
#pragma unroll
      for (int k = 0; k < InSlabs; ++k)
        multiply(sums[0], sums[1], terms[i][k], terms[i + 1][k], fragments[k]);
#pragma unroll
      for (int j = 0; j < 2; ++j) {
        // The depthwise layer pads with zeros, not with this layer's bias.
        const Quad result = narrow(activate(slopes, sums[j]));
        rimmed[slab][place_of(i + j)][own_quad] = inside[i + j] ? result : Quad{};
      }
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
  __device__ static Octet load(cuda::DevicePtr<const float> values, int channel) {
    return of(narrow(load_vector<float4>(values, channel)),
              narrow(load_vector<float4>(values, channel + quad_channels)));
  }
  __device__ Quad quad(int i) const { return {as_bits(pairs[2 * i]), as_bits(pairs[2 * i + 1])}; }
};

__device__ inline Octet activate(const Octet& slopes, Octet x) {
  const __half2 zero = as_halves(0);
#pragma unroll
  for (int i = 0; i < 4; ++i)
    x.pairs[i] = __hfma2(__hmin2(x.pairs[i], zero), slopes.pairs[i], __hmax2(x.pairs[i], zero));
  return x;
}

__device__ inline void store_octet(const ImageRun& run, int image, int x, int y, int channels, int channel,
                                   const Octet& value) {
  if (x >= run.out_size.width || y >= run.out_size.height || channel >= channels) return;
  const int pixel = (image * run.out_size.height + y) * run.out_size.width + x;
  if (channels % 8 == 0) {
    const Quad low = value.quad(0);
    const Quad high = value.quad(1);
    *reinterpret_cast<uint4*>(run.out.get() + Index{pixel} * channels + channel) = {low.x, low.y, high.x,
                                                                                    high.y};
  } else {
    store_quad(run.out, pixel, channels, channel, value.quad(0));
    store_quad(run.out, pixel, channels, channel + quad_channels, value.quad(1));
  }
}

/// A warp takes some rows of one slab; a lane, half of that slab down one column.
template <int Slabs>
__device__ void slide_over_patch(const RimmedPatch<Slabs>& rimmed, const ImageRun& run,
                                 const DepthwiseLayer& layer, Patch patch, bool pool) {
  constexpr int rows = patch_side * Slabs / warps_for(Slabs);
  const int warp = threadIdx.x / warp_lanes;
  const int slab = warp % Slabs;
  const int first_row = warp / Slabs * rows;
  const int column = threadIdx.x % warp_lanes / 2;
  const int half = threadIdx.x % 2;
  const int channel = (blockIdx.y * Slabs + slab) * slab_channels + half * 8;
  if (patch.y + first_row >= run.in_size.height) return;

  Octet weights[9];
#pragma unroll
  for (int tap = 0; tap < 9; ++tap)
    weights[tap] = Octet::of(load_vector<uint4>(layer.weights, tap * layer.padded_channels + channel));
  const Octet bias = Octet::load(layer.finish.bias, channel);
  const Octet slopes = Octet::load(layer.finish.slopes, channel);

  // Each input row is read once, and added to the three output rows that it belongs to.
  Octet sums[rows];
#pragma unroll
  for (int row = 0; row < rows + 2; ++row) {
    if (row < rows) sums[row] = bias;
#pragma unroll
    for (int dx = 0; dx < 3; ++dx) {
      const Quad* const source = &rimmed[slab][(first_row + row) * rimmed_side + column + dx][2 * half];
      const Octet value = Octet::of(*reinterpret_cast<const uint4*>(source));
#pragma unroll
      for (int dy = 0; dy < 3; ++dy) {
        if (row - dy < 0 || row - dy >= rows) continue;
        __half2* const sum = sums[row - dy].pairs;
#pragma unroll
        for (int i = 0; i < 4; ++i) sum[i] = __hfma2(value.pairs[i], weights[dy * 3 + dx].pairs[i], sum[i]);
      }
    }
    const int done = row - 2;
    if (done < 0) continue;
    sums[done] = activate(slopes, sums[done]);
    const int x = patch.x + column;
    const int y = patch.y + first_row + done;
    if (!pool) {
      store_octet(run, patch.image, x, y, layer.finish.channels, channel, sums[done]);
    } else if (done % 2 == 1) {
      Octet best;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const __half2 own = __hmax2(sums[done - 1].pairs[i], sums[done].pairs[i]);
        best.pairs[i] = __hmax2(own, __shfl_xor_sync(~0U, own, 2));
      }
      if (column % 2 == 0) store_octet(run, patch.image, x / 2, y / 2, layer.finish.channels, channel, best);
    }
  }
}

template <int InSlabs, int Slabs>
__global__ void __launch_bounds__(warps_for(Slabs) * warp_lanes)
    pointwise_depthwise_kernel(const __grid_constant__ Ragged<ImageRun> runs,
                               const __grid_constant__ DenseLayer first,
                               const __grid_constant__ DepthwiseLayer second, bool pool) {
  alignas(16) __shared__ RimmedPatch<Slabs> rimmed;
  const Placed<ImageRun> mine = runs.mine();
  const Patch patch = Patch::number(blockIdx.x - mine.first_block, mine.item.in_size);
  fill_patch<InSlabs, Slabs>(rimmed, mine.item, first, patch);
  __syncthreads();
  slide_over_patch<Slabs>(rimmed, mine.item, second, patch, pool);
}

}  // namespace

void launch_pointwise_depthwise(cuda::Staging& staging, std::span<const ImageRun> runs,
                                const DenseLayer& first, const DepthwiseLayer& second, bool pool) {
  const auto blocks_for = [](const ImageRun& run) {
    return Index{run.images} * Patch::count(run.in_size.width) * Patch::count(run.in_size.height);
  };
  launch_ragged("pointwise-depthwise", staging, runs, blocks_for,
                [&](const Ragged<ImageRun>& ragged, unsigned blocks) {
                  with_slabs(first.in_channels, [&](auto in_slabs) {
                    with_slabs(first.finish.channels, [&](auto out_slabs) {
                      constexpr int slabs = decltype(out_slabs)::value;
                      const dim3 grid(blocks, ceil_div(first.finish.channels, slabs * slab_channels));
                      pointwise_depthwise_kernel<decltype(in_slabs)::value, slabs>
                          <<<grid, warps_for(slabs) * warp_lanes, 0, staging.stream().get()>>>(ragged, first,
                                                                                               second, pool);
                    });
                  });
                });
}

}  // namespace facemill::kernels
