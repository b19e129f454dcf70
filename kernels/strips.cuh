// A strip is four output pixels, one above the other, whose windows overlap. A lane holds one quad of each.
#pragma once

#include "kernels/quads.cuh"

namespace facemill::kernels {

inline constexpr int strip_pixels = 4;
inline constexpr int chunk_quads = chunk_channels / quad_channels;
inline constexpr int warp_strips = warp_lanes / chunk_quads;

using StripQuads = Quad[strip_pixels];

/// The first channel of the calling lane's quad in a chunk.
__device__ inline int own_channel(int chunk) {
  return chunk * chunk_channels + threadIdx.x % chunk_quads * quad_channels;
}

/// The calling lane's terms of a 1x1 layer, for a pixel whose result will be dropped unless it is `inside`.
/// Every load is made, from somewhere: under conditions, a lane's dozens would wait for each other. Beyond
/// the last channel, terms have no weight.
template <int Chunks>
__device__ void load_terms(Quad (&terms)[Chunks], const ImageRun& run, int pixel, bool inside) {
  const Index first = Index{inside ? pixel : 0} * run.in_channels;
#pragma unroll
  for (int chunk = 0; chunk < Chunks; ++chunk)
    terms[chunk] =
        load_vector<Quad>(run.in, first + min(own_channel(chunk), run.in_channels - quad_channels));
}

/// One chunk of a 1x1 layer's outputs, for an even number of pixels. The whole warp must call it.
template <int Pixels, int Chunks>
__device__ void mix_channels(Quad (&results)[Pixels], const Quad (&terms)[Pixels][Chunks],
                             const DenseLayer& layer, int chunk) {
  const float4 bias = load_vector<float4>(layer.finish.bias, own_channel(chunk));
  uint4 fragments[Chunks];
#pragma unroll
  for (int k = 0; k < Chunks; ++k)
    fragments[k] = k < layer.term_chunks ? load_fragment(layer, chunk, k) : uint4{};
#pragma unroll
  for (int i = 0; i < Pixels; i += 2) {
    float4 sums[2] = {bias, bias};
#pragma unroll
    for (int k = 0; k < Chunks; ++k) multiply(sums[0], sums[1], terms[i][k], terms[i + 1][k], fragments[k]);
    results[i] = narrow(sums[0]);
    results[i + 1] = narrow(sums[1]);
  }
  activate_all(results, layer.finish, own_channel(chunk));
}

/// A 3x3 depthwise layer and its activation. `value_at(dx, dy)` counts from the top pixel's window.
template <int StrideY, class ValueAt>
__device__ void filter_strip(StripQuads& sums, const DepthwiseLayer& layer, int channel, ValueAt value_at) {
  constexpr int rows = (strip_pixels - 1) * StrideY + 3;
  Quad values[rows][3];
#pragma unroll
  for (int i = 0; i < 3 * rows; ++i) values[i / 3][i % 3] = value_at(i % 3, i / 3);
  const Quad bias = narrow(load_vector<float4>(layer.finish.bias, channel));
#pragma unroll
  for (Quad& sum : sums) sum = bias;
#pragma unroll
  for (int tap = 0; tap < 9; ++tap) {
    const Quad weights = tap_weights(layer, tap, channel);
#pragma unroll
    for (int i = 0; i < strip_pixels; ++i) {
      const Quad value = values[i * StrideY + tap / 3][tap % 3];
      sums[i] = {as_bits(__hfma2(as_halves(value.x), as_halves(weights.x), as_halves(sums[i].x))),
                 as_bits(__hfma2(as_halves(value.y), as_halves(weights.y), as_halves(sums[i].y)))};
    }
  }
  activate_all(sums, layer.finish, channel);
}

/// A dense layer's sums for a strip, in neighbouring chunks of its outputs.
template <int Chunks>
class StripSums {
 public:
  __device__ StripSums(const DenseLayer& layer, int first_chunk) : layer_(layer), first_chunk_(first_chunk) {
#pragma unroll
    for (int chunk = 0; chunk < Chunks; ++chunk) {
#pragma unroll
      for (float4& sum : sums_[chunk])
        sum = load_vector<float4>(layer.finish.bias, own_channel(first_chunk + chunk));
    }
  }

  using Weights = std::array<uint4, Chunks>;

  /// Asked for before the terms are made, they have arrived by then.
  __device__ Weights weights(int term_chunk) const {
    Weights fragments;
#pragma unroll
    for (int chunk = 0; chunk < Chunks; ++chunk)
      fragments[chunk] = load_fragment(layer_, first_chunk_ + chunk, term_chunk);
    return fragments;
  }

  /// The whole warp must call it.
  __device__ void add(const StripQuads& terms, const Weights& weights) {
#pragma unroll
    for (int chunk = 0; chunk < Chunks; ++chunk) {
#pragma unroll
      for (int i = 0; i < strip_pixels; i += 2)
        multiply(sums_[chunk][i], sums_[chunk][i + 1], terms[i], terms[i + 1], weights[chunk]);
    }
  }

  /// Finishes and stores those pixels of the strip that the image has, if it is `wanted` at all. Each branch
  /// is outside its loop, so that loads are in flight together.
  __device__ void store(const ImageRun& run, Cell top, bool wanted) {
    const Finish& finish = layer_.finish;
    const int pixels = wanted ? run.out_size.height - top.y : 0;
    const auto each_quad = [&, first = top.pixel(run.out_size), width = run.out_size.width](int channels,
                                                                                            auto visit) {
#pragma unroll
      for (int chunk = 0; chunk < Chunks; ++chunk) {
        const int channel = own_channel(first_chunk_ + chunk);
#pragma unroll
        for (int i = 0; i < strip_pixels; ++i)
          visit(chunk, i, Index{first + i * width} * channels + channel, i < pixels ? channels - channel : 0);
      }
    };
    if (run.residual && run.residual_channels % quad_channels == 0) {
      each_quad(run.residual_channels, [&](int chunk, int i, Index at, int left) {
        add_quad(sums_[chunk][i], load_quad_if(left > 0, run.residual.get() + at));
      });
    } else if (run.residual) {
      each_quad(run.residual_channels, [&](int chunk, int i, Index at, int left) {
        add_quad(sums_[chunk][i], load_halves(run.residual.get() + at, left));
      });
    }
    StripQuads results[Chunks];
#pragma unroll
    for (int chunk = 0; chunk < Chunks; ++chunk) {
#pragma unroll
      for (int i = 0; i < strip_pixels; ++i) results[chunk][i] = narrow(sums_[chunk][i]);
      activate_all(results[chunk], finish, own_channel(first_chunk_ + chunk));
    }
    if (finish.channels % quad_channels == 0) {
      each_quad(finish.channels, [&](int chunk, int i, Index at, int left) {
        store_quad_if(left > 0, run.out.get() + at, results[chunk][i]);
      });
    } else {
      each_quad(finish.channels, [&](int chunk, int i, Index at, int left) {
        store_halves(run.out.get() + at, left, results[chunk][i]);
      });
    }
  }

 private:
  const DenseLayer& layer_;
  int first_chunk_;
  float4 sums_[Chunks][strip_pixels];
};

/// The outputs that one block makes, for kernels that keep their inputs in shared memory.
template <int Width, int Height>
struct Patch {
  static constexpr int width = Width;
  static constexpr int height = Height;
  static constexpr int strips = Width * Height / strip_pixels;

  __host__ __device__ static Size grid_over(Size size) {
    const auto count = [](unsigned side, unsigned each) {
      return static_cast<int>((side + each - 1) / each);
    };
    return {count(size.width, Width), count(size.height, Height)};
  }
  __host__ __device__ static Size grid(const ImageRun& run) { return grid_over(run.out_size); }

  /// The first pixel of a run's patch with this number, where the patches lie over images of `size`.
  __device__ static Cell corner(int number, const ImageRun& run, Size size) {
    const Cell cell = Cell::number(number, run, grid_over(size));
    return {cell.image, cell.x * Width, cell.y * Height};
  }
  /// The same for the calling block.
  __device__ static Cell corner(const Placed<ImageRun>& mine) {
    return corner(blockIdx.x - mine.first_block, mine.item, mine.item.out_size);
  }

  /// From the corner to a strip's top pixel.
  __device__ static int2 offset(unsigned strip) {
    return {static_cast<int>(strip % Width), static_cast<int>(strip / Width * strip_pixels)};
  }
};

}  // namespace facemill::kernels
