// What the layer kernels share: loading, multiplying, finishing and storing quads of channels.
#pragma once

#include <cuda_fp16.h>

#include <type_traits>

#include "kernels/layers.h"

namespace facemill::kernels {

inline constexpr int warp_lanes = 32;

/// Whether this is the code for Turing, whose multiprocessors have a third of the shared memory or less. A
/// kernel gets two blocks on each only if it takes no more than `turing_shared_bytes`.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
inline constexpr bool is_for_turing = true;
#else
inline constexpr bool is_for_turing = false;
#endif
inline constexpr std::size_t turing_shared_bytes = 32 * 1024;

/// The pixels of one multiplication. Lane 4 g + t holds quad t of pixels g and g + 8.
inline constexpr int tile_pixels = 16;

/// Four halves, packed.
using Quad = uint2;

__device__ inline __half2 as_halves(unsigned bits) { return *reinterpret_cast<const __half2*>(&bits); }
__device__ inline unsigned as_bits(__half2 halves) { return *reinterpret_cast<const unsigned*>(&halves); }

__device__ inline float4 widen(Quad quad) {
  const float2 low = __half22float2(as_halves(quad.x));
  const float2 high = __half22float2(as_halves(quad.y));
  return {low.x, low.y, high.x, high.y};
}

__device__ inline Quad narrow(float4 values) {
  return {as_bits(__floats2half2_rn(values.x, values.y)), as_bits(__floats2half2_rn(values.z, values.w))};
}

__device__ inline void add_quad(float4& sum, Quad quad) {
  const float4 more = widen(quad);
  sum = {sum.x + more.x, sum.y + more.y, sum.z + more.z, sum.w + more.w};
}

/// Reads `Vector` at `data + offset` through the read-only cache.
template <class Vector, class T>
__device__ Vector load_vector(cuda::DevicePtr<const T> data, Index offset) {
  return __ldg(reinterpret_cast<const Vector*>(data.get() + offset));
}

// Loads that give zero unless `wanted`. Written in C++ they become branches, and each waits for the last.

__device__ inline Quad load_quad_if(bool wanted, const Half* address) {
  Quad quad{};
  asm("{.reg .pred p; setp.ne.b32 p, %3, 0; @p ld.global.nc.v2.b32 {%0, %1}, [%2];}"
      : "+r"(quad.x), "+r"(quad.y)
      : "l"(address), "r"(int{wanted}));
  return quad;
}

__device__ inline unsigned load_half_if(bool wanted, const Half* address) {
  unsigned bits = 0;
  asm("{.reg .pred p; setp.ne.b32 p, %2, 0; @p ld.global.nc.u16 %0, [%1];}"
      : "+r"(bits)
      : "l"(address), "r"(int{wanted}));
  return bits;
}

/// For tensors of whole quads.
__device__ inline Quad load_whole_quad(cuda::DevicePtr<const Half> data, int pixel, int channels, int channel,
                                       bool wanted) {
  return load_quad_if(wanted, data.get() + channel + Index{pixel} * channels);
}

/// The first `count` halves of a quad at any address, and zeros for the rest.
__device__ inline Quad load_halves(const Half* first, int count) {
  const auto at = [&](int i) { return load_half_if(i < count, first + i); };
  return {at(0) | at(1) << 16U, at(2) | at(3) << 16U};
}

/// For any number of channels; those that the tensor lacks are zero.
__device__ inline Quad load_quad(cuda::DevicePtr<const Half> data, int pixel, int channels, int channel,
                                 bool wanted) {
  if (channels % quad_channels == 0)
    return load_whole_quad(data, pixel, channels, channel, wanted & (channel < channels));
  return load_halves(data.get() + channel + Index{pixel} * channels, wanted ? channels - channel : 0);
}

__device__ inline void store_quad_if(bool wanted, Half* address, Quad quad) {
  asm volatile("{.reg .pred p; setp.ne.b32 p, %3, 0; @p st.global.v2.b32 [%2], {%0, %1};}" ::"r"(quad.x),
               "r"(quad.y), "l"(address), "r"(int{wanted}));
}

__device__ inline void store_halves(Half* first, int count, Quad quad) {
  if (count > 0) first[0] = static_cast<Half>(quad.x);
  if (count > 1) first[1] = static_cast<Half>(quad.x >> 16U);
  if (count > 2) first[2] = static_cast<Half>(quad.y);
  if (count > 3) first[3] = static_cast<Half>(quad.y >> 16U);
}

/// Leaves out the channels that the tensor lacks.
__device__ inline void store_quad(cuda::DevicePtr<Half> data, int pixel, int channels, int channel,
                                  Quad quad) {
  Half* const first = data.get() + Index{pixel} * channels + channel;
  if (channels % quad_channels == 0) return store_quad_if(channel < channels, first, quad);
  store_halves(first, channels - channel, quad);
}

/// One m16n8k16 multiplication, into two outputs of each of the lane's two pixels.
__device__ inline void multiply_half(float& upper0, float& upper1, float& lower0, float& lower1, Quad upper,
                                     Quad lower, unsigned weights0, unsigned weights1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(upper0), "+f"(upper1), "+f"(lower0), "+f"(lower1)
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(weights0), "r"(weights1));
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, {%0,%1,%2,%3};"
      : "+&f"(upper0), "+&f"(upper1), "+&f"(lower0), "+&f"(lower1)
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(weights0), "r"(weights1));
#endif
}

/// Adds a chunk of terms, times its weights, to a chunk of outputs. The whole warp must call it.
__device__ inline void multiply(float4& upper_sum, float4& lower_sum, Quad upper, Quad lower,
                                uint4 fragment) {
  multiply_half(upper_sum.x, upper_sum.y, lower_sum.x, lower_sum.y, upper, lower, fragment.x, fragment.y);
  multiply_half(upper_sum.z, upper_sum.w, lower_sum.z, lower_sum.w, upper, lower, fragment.z, fragment.w);
}

__device__ inline uint4 load_fragment(const DenseLayer& layer, int out_chunk, int term_chunk) {
  return load_vector<uint4>(
      layer.weights, (out_chunk * layer.term_chunks + term_chunk) * warp_lanes + threadIdx.x % warp_lanes);
}

// These two pass a NaN on, so that an overflow shows in a network's results. Turing has no minimum of halves.
__device__ inline __half2 at_least(__half2 x, __half2 floor) {
#if __CUDA_ARCH__ >= 800
  return __hmax2_nan(x, floor);
#else
  const unsigned below = __hlt2_mask(x, floor);
  return as_halves((as_bits(floor) & below) | (as_bits(x) & ~below));
#endif
}

__device__ inline __half2 at_most(__half2 x, __half2 ceiling) {
#if __CUDA_ARCH__ >= 800
  return __hmin2_nan(x, ceiling);
#else
  const unsigned above = __hgt2_mask(x, ceiling);
  return as_halves((as_bits(ceiling) & above) | (as_bits(x) & ~above));
#endif
}

__device__ inline __half2 rectify(__half2 x, float ceiling) {
  return at_most(at_least(x, as_halves(0)), __float2half2_rn(ceiling));
}

__device__ inline __half2 activate(__half2 slopes, float ceiling, __half2 x) {
  return __hfma2(at_most(x, as_halves(0)), slopes, rectify(x, ceiling));
}

__device__ inline Quad activate(Quad slopes, float ceiling, Quad x) {
  return {as_bits(activate(as_halves(slopes.x), ceiling, as_halves(x.x))),
          as_bits(activate(as_halves(slopes.y), ceiling, as_halves(x.y)))};
}

template <int Count>
__device__ void activate_all(Quad (&quads)[Count], const Finish& finish, int channel) {
  if (finish.rectifies) {
    const auto clip = [&](unsigned bits) { return as_bits(rectify(as_halves(bits), finish.ceiling)); };
#pragma unroll
    for (Quad& quad : quads) quad = {clip(quad.x), clip(quad.y)};
  } else if (finish.bends) {
    const Quad slopes = narrow(load_vector<float4>(finish.slopes, channel));
#pragma unroll
    for (Quad& quad : quads) quad = activate(slopes, finish.ceiling, quad);
  }
}

/// Zero if the run has no residual.
__device__ inline Quad load_residual(const ImageRun& run, int pixel, int channel, bool wanted) {
  return load_quad(run.residual, pixel, run.residual_channels, channel, wanted);
}

/// A cell of the grid that a launch lays over each image of a run.
struct Cell {
  int image;
  int x;
  int y;

  __device__ static Cell number(int n, const ImageRun& run, Size grid) {
    const int row = run.by_columns.divide(n);
    const int image = run.by_rows.divide(row);
    return {image, n - row * grid.width, row - image * grid.height};
  }
  __device__ int pixel(Size size) const { return (image * size.height + y) * size.width + x; }
};

/// The input window of one output pixel.
class InputWindow {
 public:
  __device__ InputWindow(const ImageRun& run, Cell out, int stride_x, int stride_y)
      : first_{out.image, out.x * stride_x - run.pad_x, out.y * stride_y - run.pad_y} {}

  __device__ bool inside(const ImageRun& run, int dx, int dy) const {
    return (static_cast<unsigned>(first_.x + dx) < static_cast<unsigned>(run.in_size.width)) &
           (static_cast<unsigned>(first_.y + dy) < static_cast<unsigned>(run.in_size.height));
  }
  __device__ int pixel(const ImageRun& run, int dx, int dy) const {
    return first_.pixel(run.in_size) + dy * run.in_size.width + dx;
  }

 private:
  Cell first_;
};

/// One tap of a depthwise layer for a quad: its weights, and the values that they multiply.
__device__ inline Quad tap_weights(const DepthwiseLayer& layer, int tap, int channel) {
  return load_vector<Quad>(layer.weights, tap * layer.padded_channels + channel);
}
__device__ inline Quad tap_values(const ImageRun& run, const InputWindow& window, int dx, int dy,
                                  int channel) {
  const bool wanted = (channel < run.in_channels) & window.inside(run, dx, dy);
  return load_whole_quad(run.in, window.pixel(run, dx, dy), run.in_channels, channel, wanted);
}

__device__ inline void add_products(float4& sum, Quad values, Quad weights) {
  const float4 a = widen(values);
  const float4 b = widen(weights);
  sum = {fmaf(a.x, b.x, sum.x), fmaf(a.y, b.y, sum.y), fmaf(a.z, b.z, sum.z), fmaf(a.w, b.w, sum.w)};
}

/// Launches `runs` with a grid of `grid_of(run)` cells over each image, and `block_cells` of them to `layers`
/// neighbouring blocks.
template <class GridOf, class Launch>
void launch_runs(const char* kernel, cuda::Staging& staging, std::span<const ImageRun> runs, GridOf grid_of,
                 int block_cells, Launch launch, int layers = 1) {
  std::vector<ImageRun> gridded(runs.begin(), runs.end());
  for (ImageRun& run : gridded) run.lay_grid(grid_of(run));
  const auto blocks_for = [&](const ImageRun& run) {
    return ceil_div(run.images * grid_of(run).area(), block_cells) * layers;
  };
  launch_ragged<ImageRun>(kernel, staging, gridded, blocks_for, launch, Ragged<ImageRun>::room);
}

/// Calls `with` on the compile-time count of chunks, 1, 2 or 4, that best covers `channels`.
template <class With>
void with_chunks(int channels, With with) {
  if (channels <= chunk_channels) {
    with(std::integral_constant<int, 1>{});
  } else if (channels <= 2 * chunk_channels) {
    with(std::integral_constant<int, 2>{});
  } else {
    with(std::integral_constant<int, block_channels / chunk_channels>{});
  }
}

}  // namespace facemill::kernels
