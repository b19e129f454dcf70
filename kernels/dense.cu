// A convolution as a matrix product on tensor cores. Each lane makes its share of the left matrix in
// registers, straight from the input, so the kernel needs no shared memory and no barrier.
//
// Strips are numbered across a run's images, so the 3x3 maps at the end of a network fill warps as well as
// large ones do.
#include "kernels/strips.cuh"

namespace facemill::kernels {
namespace {

constexpr int dense_threads = 128;
constexpr int block_strips = dense_threads / warp_lanes * warp_strips;

__host__ __device__ Size strip_grid(const ImageRun& run) {
  return {run.out_size.width,
          static_cast<int>(static_cast<unsigned>(run.out_size.height + strip_pixels - 1) / strip_pixels)};
}

// The sources of a sum's terms. `load` gives quad number `quad` of the terms of each pixel of a strip, whose
// top pixel has `window`.

struct OwnChannels {
  __device__ int2 stride() const { return {1, 1}; }
  __device__ void load(StripQuads& terms, const ImageRun& run, const InputWindow& window, int quad) const {
#pragma unroll
    for (int i = 0; i < strip_pixels; ++i) terms[i] = tap_values(run, window, 0, i, quad * quad_channels);
  }
};

struct GatheredWindow {
  int2 steps;
  cuda::DevicePtr<const QuadSource> sources;

  __device__ int2 stride() const { return steps; }
  __device__ void load(StripQuads& terms, const ImageRun& run, const InputWindow& window, int quad) const {
    gather(terms, run, window, sources[quad], run.in_channels, true);
  }

  __device__ void gather(StripQuads& terms, const ImageRun& run, const InputWindow& window, QuadSource source,
                         int channels, bool wanted) const {
    const auto load_all = [&](auto load_one) {
#pragma unroll
      for (int i = 0; i < strip_pixels; ++i) {
        const int dy = source.dy + i * steps.y;
        terms[i] =
            load_one(run.in.get() + Index{window.pixel(run, source.dx, dy)} * channels + source.channel,
                     wanted & window.inside(run, source.dx, dy) ? channels - source.channel : 0);
      }
    };
    // With the branch outside, all loads are in flight at once.
    if (channels % quad_channels == 0) {
      load_all([](const Half* first, int count) { return load_quad_if(count > 0, first); });
    } else {
      load_all([](const Half* first, int count) { return load_halves(first, count); });
    }
  }
};

/// The usual first layer, with the most pixels. With its shape fixed, all its loads are in flight at once.
struct ColourWindow : GatheredWindow {
  static constexpr int term_chunks = 3;

  __device__ void load(StripQuads& terms, const ImageRun& run, const InputWindow& window, int quad) const {
    const int dy = (quad >= 3 ? 1 : 0) + (quad >= 6 ? 1 : 0);
    gather(terms, run, window, {static_cast<std::int16_t>(quad - 3 * dy), static_cast<std::int16_t>(dy), 0},
           3, quad < 9);
  }
};

template <int StrideY>
struct DepthwiseOutputs {
  DepthwiseLayer layer;

  __device__ int2 stride() const { return {layer.x.stride, StrideY}; }
  __device__ void load(StripQuads& terms, const ImageRun& run, const InputWindow& window, int quad) const {
    const int channel = quad * quad_channels;
    filter_strip<StrideY>(terms, layer, channel,
                          [&](int dx, int dy) { return tap_values(run, window, dx, dy, channel); });
  }
};

template <int Chunks, class Terms>
__global__ void __launch_bounds__(dense_threads)
    dense_kernel(const __grid_constant__ Ragged<ImageRun> runs, const __grid_constant__ DenseLayer layer,
                 const __grid_constant__ Terms source) {
  const Placed<ImageRun>& mine = runs.mine();
  const ImageRun& run = mine.item;
  const Size grid = strip_grid(run);
  const int strips = run.images * grid.width * grid.height;
  const int strip = (blockIdx.x - mine.first_block) * block_strips + threadIdx.x / 4;
  if (strip / warp_strips * warp_strips >= strips) return;
  // Lanes past the end must still take part in the multiplication, so they repeat the last strip.
  Cell top = Cell::number(min(strip, strips - 1), run, grid);
  top.y *= strip_pixels;
  const InputWindow window(run, top, source.stride().x, source.stride().y);

  StripSums<Chunks> sums(layer, blockIdx.y * Chunks);
  const auto add_chunk = [&](int term_chunk) {
    const auto weights = sums.weights(term_chunk);
    StripQuads terms;
    source.load(terms, run, window, term_chunk * chunk_quads + threadIdx.x % chunk_quads);
    sums.add(terms, weights);
  };
  if constexpr (std::is_same_v<Terms, ColourWindow>) {
#pragma unroll
    for (int term_chunk = 0; term_chunk < Terms::term_chunks; ++term_chunk) add_chunk(term_chunk);
  } else {
#pragma unroll 1
    for (int term_chunk = 0; term_chunk < layer.term_chunks; ++term_chunk) add_chunk(term_chunk);
  }
  sums.store(run, top, strip < strips);
}

template <class Terms>
void launch_product(cuda::Staging& staging, std::span<const ImageRun> runs, const DenseLayer& layer,
                    const Terms& source) {
  launch_runs(
      "dense", staging, runs, strip_grid, block_strips, [&](const Ragged<ImageRun>& ragged, unsigned blocks) {
        with_chunks(layer.finish.channels, [&](auto chunks) {
          constexpr int count = decltype(chunks)::value;
          const dim3 grid(blocks, ceil_div(layer.finish.channels, count * chunk_channels));
          dense_kernel<count><<<grid, dense_threads, 0, staging.stream().get()>>>(ragged, layer, source);
        });
      });
}

/// x of the block runs over a strip's quads and y over strips.
template <int StrideY>
__global__ void __launch_bounds__(dense_threads)
    depthwise_kernel(const __grid_constant__ Ragged<ImageRun> runs,
                     const __grid_constant__ DepthwiseOutputs<StrideY> source) {
  const Placed<ImageRun>& mine = runs.mine();
  const ImageRun& run = mine.item;
  const Size grid = strip_grid(run);
  const int strip = (blockIdx.x - mine.first_block) * blockDim.y + threadIdx.y;
  const int quad = blockIdx.y * blockDim.x + threadIdx.x;
  if (strip >= run.images * grid.width * grid.height || quad * quad_channels >= run.in_channels) return;
  Cell top = Cell::number(strip, run, grid);
  top.y *= strip_pixels;
  StripQuads results;
  source.load(results, run, InputWindow(run, top, source.stride().x, StrideY), quad);
#pragma unroll
  for (int i = 0; i < strip_pixels; ++i) {
    if (top.y + i < run.out_size.height)
      store_quad(run.out, top.pixel(run.out_size) + i * run.out_size.width, run.in_channels,
                 quad * quad_channels, results[i]);
  }
}

}  // namespace

void launch_dense(cuda::Staging& staging, std::span<const ImageRun> runs, const DenseLayer& layer) {
  const GatheredWindow window{{layer.stride_x, layer.stride_y}, layer.sources};
  if (layer.colour_3x3) {
    launch_product(staging, runs, layer, ColourWindow{window});
  } else if (layer.sources) {
    launch_product(staging, runs, layer, window);
  } else {
    launch_product(staging, runs, layer, OwnChannels{});
  }
}

void launch_depthwise_3x3(cuda::Staging& staging, std::span<const ImageRun> runs,
                          const DepthwiseLayer& layer) {
  // Sixteen quads are a cache line, and neighbouring strips share two thirds of what they read.
  const unsigned quads = layer.finish.channels / quad_channels;
  const unsigned across = std::min(quads, 16U);
  const dim3 block(across, dense_threads / across);
  launch_runs(
      "depthwise 3x3", staging, runs, strip_grid, static_cast<int>(block.y),
      [&](const Ragged<ImageRun>& ragged, unsigned blocks) {
        const dim3 grid(blocks, ceil_div(quads, across));
        if (layer.y.stride == 1) {
          depthwise_kernel<<<grid, block, 0, staging.stream().get()>>>(ragged, DepthwiseOutputs<1>{layer});
        } else {
          depthwise_kernel<<<grid, block, 0, staging.stream().get()>>>(ragged, DepthwiseOutputs<2>{layer});
        }
      });
}

void launch_depthwise_pointwise(cuda::Staging& staging, std::span<const ImageRun> runs,
                                const DepthwiseLayer& first, const DenseLayer& second) {
  if (first.y.stride == 1) {
    launch_product(staging, runs, second, DepthwiseOutputs<1>{first});
  } else {
    launch_product(staging, runs, second, DepthwiseOutputs<2>{first});
  }
}

}  // namespace facemill::kernels
