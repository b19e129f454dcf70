// Warps of 8-bit RGB at any angle, as for every face that a network sees. The sampler is the usual one, but
// the compiler is told its format and filter, and a warp takes a square of pixels, whose taps share cache
// lines.
#include <optional>

#include "kernels/opaque.cuh"

namespace facemill::kernels {
namespace {

constexpr int turned_threads = 128;
constexpr int warp_width = 8;
constexpr int warp_height = warp_lanes / warp_width;
constexpr int tile_width = turned_threads / warp_height;

struct Turned {
  ops::Warp warp;
  int tile_height = 0;
};

/// A byte's bits, taken for a float, are its value times 2^-149, which saves converting it. Weights carry
/// most of the factor back, and the total the rest.
constexpr float weight_gain = 0x1p120F;
constexpr float total_gain = 0x1p29F / 255;

/// The sampler's mean of RGB pixels, read as whole words. All taps and the row below them lie in the source.
__device__ void average_inside(float (&colour)[3], const Pixels& source, const ops::Taps& columns,
                               const ops::Taps& rows) {
  constexpr int strip = ops::Sampler::strip;
  const Index pitch = Index{3} * source.size.width;
  float across = 0;
  float down = 0;
  colour[0] = colour[1] = colour[2] = 0;
#pragma unroll 1
  for (int left = columns.first; left <= columns.last; left += strip) {
    float weights[strip];
#pragma unroll
    for (int k = 0; k < strip; ++k) {
      const float weight = left + k <= columns.last ? columns.weight(left + k) : 0;
      across += weight;
      weights[k] = weight * weight_gain;
    }
    down = 0;
    const std::uint8_t* bytes = static_cast<const std::uint8_t*>(source.data) + rows.first * pitch + 3 * left;
#pragma unroll 2
    for (int y = rows.first; y <= rows.last; ++y, bytes += pitch) {
      unsigned words[3];
      load_unaligned(words, bytes, bytes + sizeof words);
      const float weight = rows.weight(y);
      down += weight;
      float sums[3]{};
#pragma unroll
      for (int i = 0; i < 3 * strip; ++i)
        sums[i % 3] += weights[i / 3] * __uint_as_float(__byte_perm(words[i / 4], 0, 0x4440 + i % 4));
#pragma unroll
      for (int c = 0; c < 3; ++c) colour[c] += weight * sums[c];
    }
  }
  const float gain = __fdividef(total_gain, across * down);
#pragma unroll
  for (int c = 0; c < 3; ++c) colour[c] *= gain;
}

template <class Element, ops::Filter Filter>
__global__ void __launch_bounds__(turned_threads)
    turned_kernel(const __grid_constant__ Ragged<Turned> warps) {
  const Placed<Turned>& mine = warps.mine_in_shared();
  const ops::Warp& warp = mine.item.warp;
  ops::Sampler sampler = warp.sampler();
  sampler.source.format = {3, DataType::u8};
  sampler.filter = Filter;
  const PlainTarget target(warp);
  const Size size = target.pixels.size;
  const unsigned tile = blockIdx.x - mine.first_block;
  const unsigned tiles_across = (size.width + tile_width - 1) / tile_width;
  const int x =
      tile % tiles_across * tile_width + threadIdx.x / warp_lanes * warp_width + threadIdx.x % warp_width;
  const int top = tile / tiles_across * mine.item.tile_height;
  const int bottom = min(top + mine.item.tile_height, size.height);
  if (x >= size.width) return;

  const Affine& map = sampler.to_source;
  const Size source = sampler.source.size;
  const Point stretch{ops::filter_stretch(Filter, map.a, map.b), ops::filter_stretch(Filter, map.d, map.e)};
  // The sampler has a quick way of its own with four pixels or one.
  const bool has_many_taps = Filter == ops::Filter::bicubic || stretch.x > 1 || stretch.y > 1;
#pragma unroll 1
  for (int y = top + threadIdx.x % warp_lanes / warp_width; y < bottom; y += warp_height) {
    const Point centre = map({static_cast<float>(x), static_cast<float>(y)});
    const ops::Taps columns(Filter, centre.x, stretch.x);
    const ops::Taps rows(Filter, centre.y, stretch.y);
    float colour[3];
    if (has_many_taps && columns.first >= 0 && rows.first >= 0 && columns.last < source.width &&
        rows.last < source.height - 1 && source.width > ops::Sampler::strip) {
      average_inside(colour, sampler.source, columns, rows);
    } else {
      const ops::Rgba sampled = sampler(x, y);
      colour[0] = sampled.r, colour[1] = sampled.g, colour[2] = sampled.b;
    }
    store_pixel<Element>(warp, target, x, y, colour);
  }
}

/// Runs those of `warps` that have this filter and such a target, and takes them out.
template <class Element, ops::Filter Filter>
void launch_kind(cuda::Staging& staging, std::vector<ops::Warp>& warps, std::optional<DataType> plain_type) {
  std::vector<Turned> taken;
  std::erase_if(warps, [&](const ops::Warp& warp) {
    if (plain_type && !(has_plain_target(warp) && warp.target.format.type == *plain_type)) return false;
    if (warp.filter != Filter || warp.source.format != PixelFormat{3, DataType::u8} || warp.fill[3] != 1 ||
        warp.target.size.area() >= Index{1} << 29U)
      return false;
    // Shrinking takes many taps, and a block of many such pixels would keep the whole launch waiting.
    taken.push_back({warp, warp.to_source.scale() > 1.4F ? warp_height : 8 * warp_height});
    return true;
  });
  const auto tiles = [](const Turned& it) {
    return ceil_div(it.warp.target.size.width, tile_width) *
           ceil_div(it.warp.target.size.height, it.tile_height);
  };
  launch_ragged<Turned>("turned", staging, taken, tiles, [&](const Ragged<Turned>& ragged, unsigned blocks) {
    turned_kernel<Element, Filter><<<blocks, turned_threads, 0, staging.stream().get()>>>(ragged);
  });
}

}  // namespace

std::vector<ops::Warp> launch_turned(cuda::Staging& staging, std::span<const ops::Warp> warps) {
  using enum ops::Filter;
  std::vector<ops::Warp> others(warps.begin(), warps.end());
  launch_kind<__half, bilinear>(staging, others, DataType::f16);
  launch_kind<__half, nearest>(staging, others, DataType::f16);
  launch_kind<__half, box>(staging, others, DataType::f16);
  launch_kind<std::uint8_t, bicubic>(staging, others, DataType::u8);
  launch_kind<void, bilinear>(staging, others, {});
  return others;
}

}  // namespace facemill::kernels
