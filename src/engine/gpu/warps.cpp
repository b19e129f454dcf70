#include "engine/gpu/warps.h"

#include <algorithm>

#include "kernels/resample.h"
#include "ops/picture/orient.h"

namespace facemill::gpu {
namespace {

/// If the warp shrinks, and turns by quarters: makes it upright, and gives the EXIF orientation that is left.
std::optional<int> take_turn_out(ops::Warp& warp) {
  const Affine map = warp.to_source;
  const bool swaps = std::fabs(map.b) > std::fabs(map.a);
  Point step = swaps ? Point{map.b, map.d} : Point{map.a, map.e};
  const Point stray = swaps ? Point{map.a, map.e} : Point{map.b, map.d};
  const bool from_right = step.x < 0;
  const bool from_bottom = step.y < 0;
  // A rotation by sines leaves a trace in the other two.
  if (!(swaps || from_right || from_bottom) || length(stray) > 1e-6F * length(step) || map.scale() < 2 ||
      warp.normalisation.planar)
    return {};
  const Size size = warp.target.size =
      swaps ? Size{warp.target.size.height, warp.target.size.width} : warp.target.size;
  const Point origin{map.c + (from_right ? step.x * static_cast<float>(size.width - 1) : 0),
                     map.f + (from_bottom ? step.y * static_cast<float>(size.height - 1) : 0)};
  warp.to_source = {std::fabs(step.x), 0, origin.x, 0, std::fabs(step.y), origin.y};
  if (swaps) return from_right ? (from_bottom ? 7 : 8) : (from_bottom ? 6 : 5);
  return from_right ? (from_bottom ? 3 : 2) : 4;
}

}  // namespace

std::vector<ops::Warp> resample(Backend& backend, cuda::Context& context, std::span<const ops::Warp> warps) {
  std::vector<ops::Warp> unturned(warps.begin(), warps.end());
  std::vector<Picture> between;
  std::vector<ops::Orient> turns;
  for (ops::Warp& warp : unturned) {
    const Pixels target = warp.target;
    if (const std::optional<int> orientation = take_turn_out(warp)) {
      warp.target = between.emplace_back(backend.allocate(warp.target.size, target.format)).pixels;
      turns.push_back({target, warp.target, *orientation});
    }
  }
  // A row of these is a column of the source, which the squares of the kernel for turned warps read better.
  const auto sideways = std::stable_partition(unturned.begin(), unturned.end(), [](const ops::Warp& warp) {
    return warp.to_source.a != 0 || !kernels::is_shift(warp);
  });
  for (ops::Warp& warp : std::span(sideways, unturned.end())) warp.filter = ops::Filter::nearest;
  std::vector<ops::Warp> rest = kernels::launch_turned(context.staging(), {sideways, unturned.end()});
  rest.insert(rest.end(), unturned.begin(), sideways);
  for (const auto launch :
       {kernels::launch_shifts, kernels::launch_resizes, kernels::launch_averages, kernels::launch_turned})
    rest = launch(context.staging(), rest);
  // What those have left must be done before it is turned.
  const auto is_final = [&](const ops::Warp& warp) {
    return std::none_of(between.begin(), between.end(),
                        [&](const Picture& picture) { return picture.pixels.data == warp.target.data; });
  };
  const auto early = std::stable_partition(rest.begin(), rest.end(), is_final);
  backend.run(std::vector(early, rest.end()));
  rest.erase(early, rest.end());
  backend.run(turns);
  return rest;
}

}  // namespace facemill::gpu
