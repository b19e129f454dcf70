// A 1x1 layer, a 3x3 depthwise layer and perhaps a pool in one pass. A block runs the first on tensor cores
// over a patch of the image and a one-pixel rim, into shared memory, and slides the second over that.
#include "kernels/rimmed_patch.cuh"

namespace facemill::kernels {
namespace {

/// As many as leave each lane registers for its terms.
constexpr int blocks_at_once(int in_chunks, int chunks) {
  if (is_for_turing) return warps_for(in_chunks, chunks) == 4 ? 3 : chunks == 4 ? 1 : 2;
  if (warps_for(in_chunks, chunks) == 4) return 8 - in_chunks - chunks;
  return in_chunks == 4 ? 2 : 3;
}

template <int InChunks, int Chunks>
__device__ void fill_patch(RimmedPatch<Chunks>& rimmed, const ImageRun& run, const DenseLayer& layer,
                           Cell patch) {
  using Place = RimmedPlace<warps_for(InChunks, Chunks)>;
  const int corner = (patch.image * run.in_size.height + patch.y - 1) * run.in_size.width + patch.x - 1;

  // All loads come first, so that they are in flight together.
  Quad terms[Place::count][InChunks];
#pragma unroll
  for (int i = 0; i < Place::count; ++i) {
    const Place place(i);
    load_terms(terms[i], run, corner + place.y * run.in_size.width + place.x,
               place.is_inside(patch, run.in_size));
  }

#pragma unroll 1
  for (int chunk = 0; chunk < Chunks; ++chunk) {
    Quad results[Place::count];
    mix_channels(results, terms, layer, blockIdx.y * Chunks + chunk);
#pragma unroll
    for (int i = 0; i < Place::count; ++i) {
      const Place place(i);
      // The depthwise layer pads with zeros, not with this layer's bias.
      if (place.exists)
        rimmed[chunk][place.index()][threadIdx.x % chunk_quads] =
            place.is_inside(patch, run.in_size) ? results[i] : Quad{};
    }
  }
}

template <int InChunks, int Chunks>
__global__ void __launch_bounds__(warps_for(InChunks, Chunks) * warp_lanes, blocks_at_once(InChunks, Chunks))
    pointwise_depthwise_kernel(const __grid_constant__ Ragged<ImageRun> runs,
                               const __grid_constant__ DenseLayer first,
                               const __grid_constant__ DepthwiseLayer second, bool pool) {
  alignas(16) __shared__ RimmedPatch<Chunks> rimmed;
  const Placed<ImageRun>& mine = runs.mine();
  const Cell patch = InnerPatch::corner(blockIdx.x - mine.first_block, mine.item, mine.item.in_size);
  fill_patch<InChunks, Chunks>(rimmed, mine.item, first, patch);
  slide_over_patch<InChunks, Chunks>(rimmed, mine.item, second, patch, pool);
}

/// On Turing, four chunks would leave room for only one block on each multiprocessor.
int widest_block() {
  static const int channels = [] {
    cudaFuncAttributes attributes{};
    cuda::check(cudaFuncGetAttributes(&attributes, pointwise_depthwise_kernel<1, 1>), "look at a kernel");
    return attributes.ptxVersion < 80 ? block_channels / 2 : block_channels;
  }();
  return channels;
}

}  // namespace

void launch_pointwise_depthwise(cuda::Staging& staging, std::span<const ImageRun> runs,
                                const DenseLayer& first, const DepthwiseLayer& second, bool pool) {
  const auto patches = [](const ImageRun& run) { return InnerPatch::grid_over(run.in_size); };
  launch_runs("pointwise-depthwise", staging, runs, patches, 1,
              [&](const Ragged<ImageRun>& ragged, unsigned blocks) {
                with_chunks(first.in_channels, [&](auto in_chunks) {
                  with_chunks(std::min(first.finish.channels, widest_block()), [&](auto out_chunks) {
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
