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
#pragma unroll 1
  for (int y = top + threadIdx.x % warp_lanes / warp_width; y < bottom; y += warp_height) {
    const ops::Rgba colour = sampler(x, y);
    store_pixel<Element>(warp, target, x, y, {colour.r, colour.g, colour.b});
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
