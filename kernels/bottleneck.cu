// A 1x1 layer, a 3x3 depthwise layer and another 1x1 layer in one pass. The middle may be six times as wide
// as the ends, so it is made and used a chunk at a time, and only ever lies in shared memory.
#include "kernels/strips.cuh"

namespace facemill::kernels {
namespace {

using Outputs = Patch<16, 8>;
constexpr int bottleneck_threads = Outputs::strips * chunk_quads;

/// The pixels that a patch's windows reach, in places of which each lane has every `Outputs::strips`th.
template <int Stride>
struct Reach {
  static constexpr int width = (Outputs::width - 1) * Stride + 3;
  static constexpr int height = (Outputs::height - 1) * Stride + 3;
  static constexpr int lane_places = (width * height + 2 * Outputs::strips - 1) / (2 * Outputs::strips) * 2;

  // At a stride of 2 a row has its even columns first, so that neighbouring strips read different banks.
  static constexpr int evens = (width + Stride - 1) / Stride;
  __device__ static int place(int dx, int dy) { return dy * width + dx % Stride * evens + dx / Stride; }
  __device__ static int column(unsigned place) {
    return place % width % evens * Stride + place % width / evens;
  }
};

/// Takes `Chunks` of inputs, and gives `Stride` times as many outputs.
template <int Chunks, int Stride>
__global__ void __launch_bounds__(bottleneck_threads, is_for_turing ? 1 : 0)
    bottleneck_kernel(const __grid_constant__ Ragged<ImageRun> runs,
                      const __grid_constant__ Bottleneck layers) {
  using Inputs = Reach<Stride>;
  constexpr int places = Inputs::lane_places;
  // Two take turns, so that one barrier a chunk is enough.
  __shared__ Quad middles[2][places * bottleneck_threads];
  const Placed<ImageRun>& mine = runs.mine();
  const ImageRun& run = mine.item;
  const Cell corner = Outputs::corner(mine);
  const InputWindow window(run, corner, Stride, Stride);

  Quad terms[places][Chunks];
  unsigned inside = 0;  // A bit for each place.
#pragma unroll
  for (int i = 0; i < places; ++i) {
    const unsigned place = i * Outputs::strips + threadIdx.x / chunk_quads;
    const int dx = Inputs::column(place);
    const int dy = place / Inputs::width;
    const bool found = (dy < Inputs::height) & window.inside(run, dx, dy);
    inside |= unsigned{found} << i;
    load_terms(terms[i], run, window.pixel(run, dx, dy), found);
    // The depthwise layer pads with zeros, not with the first one's bias.
    if (!found) middles[0][i * bottleneck_threads + threadIdx.x] = {};
    if (!found) middles[1][i * bottleneck_threads + threadIdx.x] = {};
  }

  const int2 offset = Outputs::offset(threadIdx.x / chunk_quads);
  const int first =
      Inputs::place(offset.x * Stride, offset.y * Stride) * chunk_quads + threadIdx.x % chunk_quads;
  StripSums<Chunks * Stride> sums(layers.last, 0);
#pragma unroll 1
  for (int chunk = 0; chunk < layers.last.term_chunks; ++chunk) {
    Quad* const shared = middles[chunk % 2];
    Quad middle[places];
    mix_channels(middle, terms, layers.first, chunk);
#pragma unroll
    for (int i = 0; i < places; ++i) {
      if ((inside >> i & 1U) != 0) shared[i * bottleneck_threads + threadIdx.x] = middle[i];
    }
    const auto weights = sums.weights(chunk);
    __syncthreads();
    StripQuads filtered;
    filter_strip<Stride>(filtered, layers.middle, own_channel(chunk),
                         [&](int dx, int dy) { return shared[first + Inputs::place(dx, dy) * chunk_quads]; });
    sums.add(filtered, weights);
  }
  sums.store(run, {corner.image, corner.x + offset.x, corner.y + offset.y},
             corner.x + offset.x < run.out_size.width);
}

using BottleneckKernel = void (*)(Ragged<ImageRun>, Bottleneck);

/// Null if the ends would not fit the registers.
BottleneckKernel kernel_for(int inputs, int outputs, int stride) {
  const Index chunks = std::max(ceil_div(inputs, chunk_channels), ceil_div(outputs, stride * chunk_channels));
  if (stride == 2)
    return chunks == 1 ? bottleneck_kernel<1, 2> : chunks == 2 ? bottleneck_kernel<2, 2> : nullptr;
  if (chunks <= 2) return chunks == 1 ? bottleneck_kernel<1, 1> : bottleneck_kernel<2, 1>;
  if (chunks <= 4) return bottleneck_kernel<4, 1>;
  // With fewer outputs, the last layer's weights would end before the sixth chunk.
  return chunks <= 6 && outputs > block_channels ? bottleneck_kernel<6, 1> : nullptr;
}

}  // namespace

bool has_bottleneck(int inputs, int outputs, int stride) {
  return stride <= 2 && kernel_for(inputs, outputs, stride) != nullptr;
}

void launch_bottleneck(cuda::Staging& staging, std::span<const ImageRun> runs, const Bottleneck& layers) {
  const BottleneckKernel kernel =
      kernel_for(layers.first.in_channels, layers.last.finish.channels, layers.middle.x.stride);
  launch_runs("bottleneck", staging, runs, Outputs::grid, 1,
              [&](const Ragged<ImageRun>& ragged, unsigned blocks) {
                kernel<<<blocks, bottleneck_threads, 0, staging.stream().get()>>>(ragged, layers);
              });
}

}  // namespace facemill::kernels
