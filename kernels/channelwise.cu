// Layers that treat each channel apart, a thread to a quad.
#include "kernels/quads.cuh"

namespace facemill::kernels {
namespace {

constexpr int channelwise_threads = 256;

__device__ void compute_quad(const ImageRun& run, const DepthwiseLayer& layer, const InputWindow& window,
                             int pixel, int channel) {
  float4 sum = load_vector<float4>(layer.finish.bias, channel);
  for (int tap_y = 0; tap_y < layer.y.taps; ++tap_y) {
    for (int tap_x = 0; tap_x < layer.x.taps; ++tap_x) {
      add_products(sum, tap_values(run, window, tap_x * layer.x.dilation, tap_y * layer.y.dilation, channel),
                   tap_weights(layer, tap_y * layer.x.taps + tap_x, channel));
    }
  }
  add_quad(sum, load_residual(run, pixel, channel, true));
  const Quad slopes = narrow(load_vector<float4>(layer.finish.slopes, channel));
  store_quad(run.out, pixel, run.in_channels, channel, activate(slopes, layer.finish.ceiling, narrow(sum)));
}

__device__ void compute_quad(const ImageRun& run, const MaxPoolLayer& layer, const InputWindow& window,
                             int pixel, int channel) {
  constexpr unsigned minus_infinities = 0xfc00fc00;
  __half2 low = as_halves(minus_infinities);
  __half2 high = low;
  const auto take = [&](int dx, int dy, Quad value) {
    if (!window.inside(run, dx, dy)) return;
    low = __hmax2(low, as_halves(value.x));
    high = __hmax2(high, as_halves(value.y));
  };
  if (layer.x.span() == 2 && layer.y.span() == 2 && run.in_channels % quad_channels == 0) {
    // The usual window, with its loads in flight together.
    Quad values[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) values[i] = tap_values(run, window, i % 2, i / 2, channel);
#pragma unroll
    for (int i = 0; i < 4; ++i) take(i % 2, i / 2, values[i]);
  } else {
    for (int dy = 0; dy < layer.y.span(); dy += layer.y.dilation) {
      for (int dx = 0; dx < layer.x.span(); dx += layer.x.dilation) {
        take(dx, dy,
             load_quad(run.in, window.pixel(run, dx, dy), run.in_channels, channel,
                       window.inside(run, dx, dy)));
      }
    }
  }
  store_quad(run.out, pixel, run.in_channels, channel, {as_bits(low), as_bits(high)});
}

/// x of the block runs over a pixel's quads and y over pixels, so that a warp reads neighbouring memory.
template <class Layer>
__global__ void __launch_bounds__(channelwise_threads)
    channelwise_kernel(const __grid_constant__ Ragged<ImageRun> runs, const __grid_constant__ Layer layer) {
  const Placed<ImageRun>& mine = runs.mine();
  const int pixel = (blockIdx.x - mine.first_block) * blockDim.y + threadIdx.y;
  if (pixel >= mine.item.out_pixels()) return;
  const InputWindow window(mine.item, Cell::number(pixel, mine.item, mine.item.out_size), layer.x.stride,
                           layer.y.stride);
  for (int channel = threadIdx.x * quad_channels; channel < mine.item.in_channels;
       channel += blockDim.x * quad_channels) {
    compute_quad(mine.item, layer, window, pixel, channel);
  }
}

template <class Layer>
void launch_channelwise(const char* name, cuda::Staging& staging, std::span<const ImageRun> runs,
                        const Layer& layer) {
  if (runs.empty()) return;
  const unsigned quads =
      std::clamp<Index>(ceil_div(runs[0].in_channels, quad_channels), 1, channelwise_threads);
  const dim3 block(quads, channelwise_threads / quads);
  const auto pixels = [](const ImageRun& run) { return run.out_size; };
  launch_runs(name, staging, runs, pixels, static_cast<int>(block.y),
              [&](const Ragged<ImageRun>& ragged, unsigned blocks) {
                channelwise_kernel<<<blocks, block, 0, staging.stream().get()>>>(ragged, layer);
              });
}

}  // namespace

void launch_depthwise(cuda::Staging& staging, std::span<const ImageRun> runs, const DepthwiseLayer& layer) {
  launch_channelwise("depthwise", staging, runs, layer);
}

void launch_max_pool(cuda::Staging& staging, std::span<const ImageRun> runs, const MaxPoolLayer& layer) {
  launch_channelwise("max pool", staging, runs, layer);
}

}  // namespace facemill::kernels
