// A convolution as a matrix product whose tiles pass through shared memory. cuDNN's calls cost the host over
// 0.1 ms each and take one size of picture; this takes a whole mixed batch, with its epilogue, in one launch.
#include "kernels/eights.cuh"

namespace facemill::kernels {
namespace {

constexpr int tiled_threads = 128;
constexpr int block_pixels = 128;
/// Turing's loads wait anyway, so more steps would only cost it shared memory.
constexpr int steps_in_flight = is_for_turing ? 2 : TiledLayer::steps_in_flight;
constexpr int step_eights = TiledLayer::step_terms / eight;
/// Each thread fetches eight terms of each of this many pixels in each step.
constexpr int thread_pixels = block_pixels * step_eights / tiled_threads;

/// Writes zeros unless `wanted`. From Ampere on it does not wait, and `await` does.
__device__ void fetch(uint4* to, const void* from, bool wanted) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(
                   static_cast<unsigned>(__cvta_generic_to_shared(to))),
               "l"(from), "r"(wanted ? 16 : 0)
               : "memory");
#else
  *to = wanted ? __ldg(static_cast<const uint4*>(from)) : uint4{};
#endif
}

__device__ void end_step() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits until the whole block is here, and has at most so many steps still to arrive.
template <int Pending>
__device__ void await() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
  __syncthreads();
}

template <int Outputs>
struct Step {
  static constexpr int fragments = Outputs / chunk_channels * 2 * warp_lanes;

  uint4 terms[block_pixels * step_eights];
  uint4 weights[fragments];

  /// Each pixel's eights are shuffled, so that those of eight pixels lie in different banks.
  __device__ static int place(int pixel, int number) {
    return pixel * step_eights + (number ^ (pixel / 2 % step_eights));
  }
};

/// A thread's share of bringing one step after another into shared memory.
template <int Outputs>
class Fetcher {
 public:
  __device__ Fetcher(const ImageRun& run, const TiledLayer& layer, int first_pixel, int tile)
      : weights_(layer.weights.get() + Index{tile} * layer.steps * Step<Outputs>::fragments + threadIdx.x),
        sources_(reinterpret_cast<const uint2*>(layer.sources.get()) + threadIdx.x % step_eights),
        source_(__ldg(sources_)),
        column_step_(layer.x.dilation * run.in_channels),
        row_step_(layer.y.dilation * run.in_channels * run.in_size.width) {
    const auto inside = [](const ops::Slide& slide, int first, int side) {
      unsigned bits = 0;
#pragma unroll 1
      for (int tap = 0; tap < slide.taps; ++tap)
        bits |= unsigned{static_cast<unsigned>(first + tap * slide.dilation) < static_cast<unsigned>(side)}
                << tap;
      return bits;
    };
#pragma unroll
    for (int i = 0; i < thread_pixels; ++i) {
      const int pixel = first_pixel + (i * tiled_threads + threadIdx.x) / step_eights;
      const Cell out = Cell::number(min(pixel, run.out_pixels() - 1), run, run.out_size);
      const Cell first{out.image, out.x * layer.x.stride - run.pad_x, out.y * layer.y.stride - run.pad_y};
      windows_[i] = run.in.get() + Index{first.pixel(run.in_size)} * run.in_channels;
      outside_[i] = ~(inside(layer.x, first.x, run.in_size.width) |
                      inside(layer.y, first.y, run.in_size.height) << TiledLayer::most_taps);
    }
  }

  /// Beyond the last step, which `exists` tells, it gives zeros. With no branch, it hides among the
  /// multiplications.
  __device__ void fetch_next(Step<Outputs>& step, bool exists) {
    const auto source = reinterpret_cast<const EightSource&>(source_);
    const int offset = source.tap_x * column_step_ + source.tap_y * row_step_ + source.eight * eight;
    uint4* const own = &step.terms[step.place(threadIdx.x / step_eights, threadIdx.x % step_eights)];
#pragma unroll
    for (int i = 0; i < thread_pixels; ++i)
      fetch(own + i * tiled_threads, windows_[i] + offset, (source.tap_bits & outside_[i]) == 0);
#pragma unroll
    for (int i = 0; i < Step<Outputs>::fragments; i += tiled_threads)
      fetch(&step.weights[i + threadIdx.x], weights_ + i, exists);
    end_step();
    weights_ += Step<Outputs>::fragments;
    source_ = __ldg(sources_ += step_eights);
  }

 private:
  const Fragment* weights_;
  const uint2* sources_;
  uint2 source_;
  int column_step_;
  int row_step_;
  const Half* windows_[thread_pixels];
  unsigned outside_[thread_pixels];  ///< As `EightSource::tap_bits`.
};

/// Takes a lane's sums for eight channels, of every eighth pixel from `first_pixel`, to the output.
template <int Pixels>
__device__ void finish_eights(const ImageRun& run, const Finish& finish, int first_pixel, int channel,
                              float4 (&low)[Pixels], float4 (&high)[Pixels]) {
  const int left = run.out_pixels() - first_pixel;
  const int channels = run.residual_channels;
  const auto add_residual = [&](auto load_one) {
    const auto add = [&](float4& sum, int i, int own) {
      add_quad(sum, load_one(first_pixel + 8 * i, own, (8 * i < left) & (own < channels)));
    };
#pragma unroll
    for (int i = 0; i < Pixels; ++i) add(low[i], i, channel), add(high[i], i, channel + quad_channels);
  };
  // With the branch outside, all loads are in flight at once.
  if (run.residual && channels % quad_channels == 0) {
    add_residual([&](int pixel, int own, bool wanted) {
      return load_whole_quad(run.residual, pixel, channels, own, wanted);
    });
  } else if (run.residual) {
    add_residual([&](int pixel, int own, bool wanted) { return load_residual(run, pixel, own, wanted); });
  }
  Quad first[Pixels];
  Quad second[Pixels];
#pragma unroll
  for (int i = 0; i < Pixels; ++i) first[i] = narrow(low[i]), second[i] = narrow(high[i]);
  activate_all(first, finish, channel);
  activate_all(second, finish, channel + quad_channels);

  Half* const out = run.out.get() + Index{first_pixel} * finish.channels + channel;
#pragma unroll
  for (int i = 0; i < Pixels; ++i) {
    const uint4 bits{first[i].x, first[i].y, second[i].x, second[i].y};
    if (8 * i < left) *reinterpret_cast<uint4*>(out + 8 * i * finish.channels) = bits;
  }
}

/// A warp has up to 64 outputs, of 32 pixels or of 64. A lane has every eighth pixel.
template <int Outputs>
__global__ void __launch_bounds__(tiled_threads)
    tiled_kernel(const __grid_constant__ Ragged<ImageRun> runs, const __grid_constant__ TiledLayer layer,
                 Divisor by_tiles, int tiles) {
  constexpr int warps_across = Outputs > block_channels ? 2 : 1;
  constexpr int chunks = Outputs / chunk_channels / warps_across;
  constexpr int lane_pixels = 4 * warps_across;
  __shared__ Step<Outputs> steps[steps_in_flight];
  static_assert(sizeof steps <= (is_for_turing ? turing_shared_bytes : 48 * 1024));

  const Placed<ImageRun>& mine = runs.mine();
  const int block = blockIdx.x - mine.first_block;
  const int first_pixel = by_tiles.divide(block) * block_pixels;
  const int tile = block - by_tiles.divide(block) * tiles;
  const int warp = threadIdx.x / warp_lanes;
  const int lane = threadIdx.x % warp_lanes;
  const int warp_pixel = warp / warps_across * lane_pixels * 8;
  const int warp_chunk = warp % warps_across * chunks;
  const auto channel_of = [&](int chunk) {
    return tile * Outputs + (warp_chunk + chunk / 2 * 2) * chunk_channels + lane % 4 * eight +
           chunk % 2 * quad_channels;
  };

  Fetcher<Outputs> fetcher(mine.item, layer, first_pixel, tile);
#pragma unroll
  for (int ahead = 0; ahead < steps_in_flight - 1; ++ahead)
    fetcher.fetch_next(steps[ahead], ahead < layer.steps);

  float4 sums[chunks][lane_pixels];
#pragma unroll
  for (int chunk = 0; chunk < chunks; ++chunk) {
    const float4 bias =
        load_vector<float4>(layer.finish.bias, min(channel_of(chunk), layer.finish.channels - quad_channels));
#pragma unroll
    for (float4& sum : sums[chunk]) sum = bias;
  }

  const auto add_chunk = [&](const Step<Outputs>& step, int term_chunk) {
    const uint4* const own = &step.terms[step.place(warp_pixel + lane % 16, 2 * term_chunk + lane / 16)];
    uint4 terms[lane_pixels / 2];
#pragma unroll
    for (int i = 0; i < lane_pixels / 2; ++i)
      terms[i] = load_matrices<false>(own + i * tile_pixels * step_eights);
#pragma unroll
    for (int chunk = 0; chunk < chunks; ++chunk) {
      const uint4 fragment = step.weights[((warp_chunk + chunk) * 2 + term_chunk) * warp_lanes + lane];
#pragma unroll
      for (int i = 0; i < lane_pixels / 2; ++i)
        multiply(sums[chunk][2 * i], sums[chunk][2 * i + 1], {terms[i].x, terms[i].z},
                 {terms[i].y, terms[i].w}, fragment);
    }
  };
  Step<Outputs>* current = steps;
  Step<Outputs>* spent = steps + steps_in_flight - 1;
#pragma unroll 1
  for (int left = layer.steps; left > 0; --left) {
    await<steps_in_flight - 2>();
    add_chunk(*current, 0);
    fetcher.fetch_next(*spent, left >= steps_in_flight);
    add_chunk(*current, 1);
    spent = current;
    current = current == steps + steps_in_flight - 1 ? steps : current + 1;
  }

#pragma unroll
  for (int chunk = 0; chunk < chunks; chunk += 2) {
    if (channel_of(chunk) < layer.finish.channels)
      finish_eights(mine.item, layer.finish, first_pixel + warp_pixel + lane / 4, channel_of(chunk),
                    sums[chunk], sums[chunk + 1]);
  }
  await<0>();  // The next block may be given this memory.
}

}  // namespace

void launch_tiled(cuda::Staging& staging, std::span<const ImageRun> runs, const TiledLayer& layer) {
  const int outputs = layer.tile_outputs;
  const auto kernel = outputs == 32 ? tiled_kernel<32> : outputs == 64 ? tiled_kernel<64> : tiled_kernel<128>;
  const auto tiles = static_cast<int>(ceil_div(layer.finish.channels, outputs));
  const auto pixels = [](const ImageRun& run) { return run.out_size; };
  launch_runs(
      "tiled", staging, runs, pixels, block_pixels,
      [&](const Ragged<ImageRun>& ragged, unsigned blocks) {
        kernel<<<blocks, tiled_threads, 0, staging.stream().get()>>>(ragged, layer, Divisor(tiles), tiles);
      },
      tiles);
}

}  // namespace facemill::kernels
