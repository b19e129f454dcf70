// A convolution over three colours. They cannot be loaded as a quad, so a block pads its part of the picture
// once, in shared memory, instead of once for each tap.
#include "kernels/strips.cuh"

namespace facemill::kernels {
namespace {

constexpr int first_layer_threads = 128;
constexpr int colours = 3;
using FirstOutputs = Patch<32, 16>;

template <int Chunks>
__global__ void __launch_bounds__(first_layer_threads)
    first_layer_kernel(const __grid_constant__ Ragged<ImageRun> runs,
                       const __grid_constant__ DenseLayer layer, Size reach, Divisor by_width) {
  extern __shared__ Quad pixels[];
  const Placed<ImageRun>& mine = runs.mine();
  const ImageRun& run = mine.item;
  const Cell corner = FirstOutputs::corner(mine);
  const InputWindow window(run, corner, layer.stride_x, layer.stride_y);
  constexpr int together = 6;  // So many loads are in flight at once.
  const int count = reach.width * reach.height;
#pragma unroll 1
  for (int first = threadIdx.x; first < count; first += together * first_layer_threads) {
    Quad loaded[together];
#pragma unroll
    for (int i = 0; i < together; ++i) {
      const int dy = by_width.divide(first + i * first_layer_threads);
      const int dx = first + i * first_layer_threads - dy * reach.width;
      loaded[i] = load_quad(run.in, window.pixel(run, dx, dy), colours, 0,
                            (dy < reach.height) & window.inside(run, dx, dy));
    }
#pragma unroll
    for (int i = 0; i < together; ++i) {
      if (first + i * first_layer_threads < count) pixels[first + i * first_layer_threads] = loaded[i];
    }
  }
  __syncthreads();

#pragma unroll 1
  for (int strip = threadIdx.x / chunk_quads; strip < FirstOutputs::strips;
       strip += first_layer_threads / chunk_quads) {
    const int2 offset = FirstOutputs::offset(strip);
    const Cell top{corner.image, corner.x + offset.x, corner.y + offset.y};
    if (top.y >= run.out_size.height) return;
    const int row_step = layer.stride_y * reach.width;
    const Quad* const own = pixels + offset.y * row_step + offset.x * layer.stride_x;
    StripSums<Chunks> sums(layer, blockIdx.y * Chunks);
#pragma unroll 1
    for (int term_chunk = 0; term_chunk < layer.term_chunks; ++term_chunk) {
      // Padding reads the first tap again, and has no weight.
      const QuadSource source = layer.sources[term_chunk * chunk_quads + threadIdx.x % chunk_quads];
      StripQuads terms;
#pragma unroll
      for (int i = 0; i < strip_pixels; ++i)
        terms[i] = own[source.dy * reach.width + source.dx + i * row_step];
      sums.add(terms, sums.weights(term_chunk));
    }
    sums.store(run, top, top.x < run.out_size.width);
  }
}

}  // namespace

void launch_first_layer(cuda::Staging& staging, std::span<const ImageRun> runs, const DenseLayer& layer,
                        Size taps) {
  const Size reach{(FirstOutputs::width - 1) * layer.stride_x + taps.width,
                   (FirstOutputs::height - 1) * layer.stride_y + taps.height};
  launch_runs("first layer", staging, runs, FirstOutputs::grid, 1,
              [&](const Ragged<ImageRun>& ragged, unsigned blocks) {
                with_chunks(layer.finish.channels, [&](auto chunks) {
                  constexpr int count = decltype(chunks)::value;
                  const dim3 grid(blocks, ceil_div(layer.finish.channels, count * chunk_channels));
                  first_layer_kernel<count>
                      <<<grid, first_layer_threads, reach.area() * sizeof(Quad), staging.stream().get()>>>(
                          ragged, layer, reach, Divisor(reach.width));
                });
              });
}

}  // namespace facemill::kernels
