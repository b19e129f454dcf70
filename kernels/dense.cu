// A convolution as a matrix product on tensor cores. Each lane makes its share of the left matrix in
// registers, straight from the input, so the kernel needs no shared memory and no barrier. Pixels are
// numbered across a run's images, so the 3x3 maps at the end of a network fill tiles as well as large ones
// do.
#include "kernels/quads.cuh"

namespace facemill::kernels {
namespace {

constexpr int dense_warps = 4;
constexpr int warp_tiles = 2;
constexpr int lane_pixels = 2 * warp_tiles;
constexpr int dense_block_pixels = dense_warps * warp_tiles * tile_pixels;

// The sources of a sum's terms. `load` gives quad number `quad` of the terms of each of a lane's
// pixels.

struct OwnChannels {
  __device__ int stride_x(const DenseLayer& /*layer*/) const { return 1; }
  __device__ int stride_y(const DenseLayer& /*layer*/) const { return 1; }
  __device__ void load(Quad (&terms)[lane_pixels], const ImageRun& run, const DenseLayer& layer,
                       const InputWindow (&windows)[lane_pixels], int quad) const {
    const int channel = quad * quad_channels;
#pragma unroll
    for (int i = 0; i < lane_pixels; ++i) {
      terms[i] = load_whole_quad(run.in, windows[i].pixel(run, 0, 0), layer.in_channels, channel,
                                 channel < layer.in_channels);
    }
  }
};

struct GatheredWindow {
  __device__ int stride_x(const DenseLayer& layer) const { return layer.stride_x; }
  __device__ int stride_y(const DenseLayer& layer) const { return layer.stride_y; }
  __device__ void load(Quad (&terms)[lane_pixels], const ImageRun& run, const DenseLayer& layer,
                       const InputWindow (&windows)[lane_pixels], int quad) const {
    const QuadSource source = layer.sources[quad];
#pragma unroll
    for (int i = 0; i < lane_pixels; ++i) {
      terms[i] = load_quad(run.in, windows[i].pixel(run, source.dx, source.dy), layer.in_channels,
                           source.channel, windows[i].inside(run, source.dx, source.dy));
    }
  }
};

/// The usual first layer, which has the most pixels. With its shape fixed, all its loads are in flight at
/// once.
struct ColourWindow : GatheredWindow {
  static constexpr int fixed_slabs = 3;

  __device__ void load(Quad (&terms)[lane_pixels], const ImageRun& run, const DenseLayer& /*layer*/,
                       const InputWindow (&windows)[lane_pixels], int quad) const {
    const int dy = (quad >= 3 ? 1 : 0) + (quad >= 6 ? 1 : 0);
    const int dx = quad - 3 * dy;
#pragma unroll
    for (int i = 0; i < lane_pixels; ++i) {
      terms[i] =
          load_quad(run.in, windows[i].pixel(run, dx, dy), 3, 0, quad < 9 && windows[i].inside(run, dx, dy));
    }
  }
};

struct DepthwiseOutputs {
  DepthwiseLayer depthwise;

  __device__ int stride_x(const DenseLayer& /*layer*/) const { return depthwise.x.stride; }
  __device__ int stride_y(const DenseLayer& /*layer*/) const { return depthwise.y.stride; }
  __device__ void load(Quad (&terms)[lane_pixels], const ImageRun& run, const DenseLayer& /*layer*/,
                       const InputWindow (&windows)[lane_pixels], int quad) const {
    const int channel = quad * quad_channels;
    const Quad bias = narrow(load_vector<float4>(depthwise.finish.bias, channel));
#pragma unroll
    for (Quad& sum : terms) sum = bias;
#pragma unroll
    for (int tap = 0; tap < 9; ++tap) {
      const Quad weights = tap_weights(depthwise, tap, channel);
#pragma unroll
      for (int i = 0; i < lane_pixels; ++i) {
        const Quad values = tap_values(run, windows[i], tap % 3, tap / 3, channel);
        terms[i] = {as_bits(__hfma2(as_halves(values.x), as_halves(weights.x), as_halves(terms[i].x))),
                    as_bits(__hfma2(as_halves(values.y), as_halves(weights.y), as_halves(terms[i].y)))};
      }
    }
    if (!depthwise.finish.bends) return;
    const Quad slopes = narrow(load_vector<float4>(depthwise.finish.slopes, channel));
#pragma unroll
    for (Quad& sum : terms) sum = activate(slopes, sum);
  }
};

template <int Slabs, class Terms>
__global__ void __launch_bounds__(dense_warps* warp_lanes)
    dense_kernel(const __grid_constant__ Ragged<ImageRun> runs, const __grid_constant__ DenseLayer layer,
                 const __grid_constant__ Terms source) {
  const Placed<ImageRun>& mine = runs.mine();
  const ImageRun& run = mine.item;
  const int lane = threadIdx.x % warp_lanes;
  const int own_quad = lane % 4;
  const int warp_pixel = (blockIdx.x - mine.first_block) * dense_block_pixels +
                         threadIdx.x / warp_lanes * warp_tiles * tile_pixels;
  const int pixels = run.out_pixels();
  if (warp_pixel >= pixels) return;
  const auto pixel_of = [&](int i) { return warp_pixel + i * (tile_pixels / 2) + lane / 4; };
  const int first_slab = blockIdx.y * Slabs;
  const auto channel_of = [&](int slab) {
    return (first_slab + slab) * slab_channels + own_quad * quad_channels;
  };

  InputWindow windows[lane_pixels];
  float4 sums[Slabs][lane_pixels];
#pragma unroll
  for (int i = 0; i < lane_pixels; ++i) {
    // Lanes past the end must still take part in the multiplication, so they repeat the last pixel.
    windows[i] =
        InputWindow(run, min(pixel_of(i), pixels - 1), source.stride_x(layer), source.stride_y(layer));
#pragma unroll
    for (int slab = 0; slab < Slabs; ++slab)
      sums[slab][i] = load_vector<float4>(layer.finish.bias, channel_of(slab));
  }

  const auto add_slab = [&](int term_slab) {
    Quad terms[lane_pixels];
    source.load(terms, run, layer, windows, term_slab * 4 + own_quad);
#pragma unroll
    for (int slab = 0; slab < Slabs; ++slab) {
      const uint4 fragment = load_fragment(layer, first_slab + slab, term_slab);
#pragma unroll
      for (int i = 0; i < lane_pixels; i += 2)
        multiply(sums[slab][i], sums[slab][i + 1], terms[i], terms[i + 1], fragment);
    }
  };
  if constexpr (std::is_same_v<Terms, ColourWindow>) {
#pragma unroll
    for (int term_slab = 0; term_slab < Terms::fixed_slabs; ++term_slab) add_slab(term_slab);
  } else {
#pragma unroll 1
    for (int term_slab = 0; term_slab < layer.term_slabs; ++term_slab) add_slab(term_slab);
  }

#pragma unroll
  for (int i = 0; i < lane_pixels; ++i) {
    if (pixel_of(i) >= pixels) break;
#pragma unroll
    for (int slab = 0; slab < Slabs; ++slab)
      finish_quad(run, layer.finish, pixel_of(i), channel_of(slab), sums[slab][i]);
  }
}

template <class Terms>
void launch_product(cuda::Staging& staging, std::span<const ImageRun> runs, const DenseLayer& layer,
                    const Terms& source) {
  launch_runs("dense", staging, runs, output_grid, dense_block_pixels,
              [&](const Ragged<ImageRun>& ragged, unsigned blocks) {
                with_slabs(layer.finish.channels, [&](auto slabs) {
                  constexpr int count = decltype(slabs)::value;
                  const dim3 grid(blocks, ceil_div(layer.finish.channels, count * slab_channels));
                  dense_kernel<count>
                      <<<grid, dense_warps * warp_lanes, 0, staging.stream().get()>>>(ragged, layer, source);
                });
              });
}

}  // namespace

void launch_dense(cuda::Staging& staging, std::span<const ImageRun> runs, const DenseLayer& layer) {
  if (layer.colour_3x3) {
    launch_product(staging, runs, layer, ColourWindow{});
  } else if (layer.sources) {
    launch_product(staging, runs, layer, GatheredWindow{});
  } else {
    launch_product(staging, runs, layer, OwnChannels{});
  }
}

void launch_depthwise_pointwise(cuda::Staging& staging, std::span<const ImageRun> runs,
                                const DepthwiseLayer& first, const DenseLayer& second) {
  launch_product(staging, runs, second, DepthwiseOutputs{first});
}

}  // namespace facemill::kernels
