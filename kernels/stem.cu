// A detector's first layers in one pass: a 3x3 layer of stride 2 over three colours, a 1x1 layer, a 3x3
// depthwise layer and perhaps a pool. They have the largest maps, none of which reaches device memory here.
#include "kernels/stem.h"

#include "kernels/opaque.cuh"
#include "kernels/resample.h"
#include "kernels/rimmed_patch.cuh"

namespace facemill::kernels {
namespace {

constexpr int stem_warps = warps_for(1, 1);
constexpr int stem_threads = stem_warps * warp_lanes;
/// The input that a rimmed patch's windows reach. The pitch spreads a warp's taps over all banks.
constexpr int reach_side = 2 * rimmed_side + 1;
constexpr int reach_pitch = 41;
/// A thread loads every third pixel of one of its lines.
constexpr int line_threads = stem_threads / reach_side;
constexpr int reach_rounds = (reach_side + line_threads - 1) / line_threads;
using ReachedInput = Quad[reach_side * reach_pitch];

/// A warp that only moves pixels, in whole numbers.
struct ShiftedPicture {
  const std::uint8_t* pixels = nullptr;
  Size size;
  int2 origin{};
  char2 across{};
  char2 down{};

  __device__ int2 at(int2 input) const {
    return {origin.x + input.x * across.x + input.y * down.x,
            origin.y + input.x * across.y + input.y * down.y};
  }
};

/// The normalisation and the fill of all the warps, for levels from 0 to 255 and in the picture's order of
/// colours.
struct StemColours {
  float scale[3]{};
  float offset[3]{};
  float fill[3]{};
  uint2 order{};  ///< What `__byte_perm` takes to put a quad in the network's order.
};

struct StemItem {
  ImageRun run;  ///< Its `in_size` is that of the maps between the layers.
  Size input;
  ShiftedPicture picture;  ///< If it has no pixels, `run.in` is read.
};

/// A thread's share of the reached input. It walks down a column, or along a row if its neighbours are to lie
/// one below the other.
struct Trail {
  int2 first;  ///< In the input.
  int2 step;
  int place;  ///< The same two in shared memory.
  int place_step;
  bool has_last;  ///< Whether the last round is within the reach.

  __device__ Trail(int2 corner, bool along_row) {
    const int across = threadIdx.x % reach_side;
    const int along = threadIdx.x / reach_side;
    const int2 offset = along_row ? int2{along, across} : int2{across, along};
    first = {corner.x + offset.x, corner.y + offset.y};
    step = along_row ? int2{line_threads, 0} : int2{0, line_threads};
    place = offset.y * reach_pitch + offset.x;
    place_step = step.y * reach_pitch + step.x;
    has_last = along + (reach_rounds - 1) * line_threads < reach_side;
  }

  __device__ int2 at(int round) const { return {first.x + round * step.x, first.y + round * step.y}; }
  __device__ bool has(int round) const { return round < reach_rounds - 1 || has_last; }
};

__device__ bool lies_in(Size size, int2 pixel) {
  return (static_cast<unsigned>(pixel.x) < static_cast<unsigned>(size.width)) &
         (static_cast<unsigned>(pixel.y) < static_cast<unsigned>(size.height));
}

/// With `AllInside`, no pixel lies beyond the input or the picture.
template <bool AllInside>
__device__ void load_from_picture(ReachedInput& reached, const StemItem& item, const Trail& trail,
                                  const StemColours& colours) {
  const ShiftedPicture& picture = item.picture;
  const auto offset_of = [&](int2 pixel) { return 3 * (pixel.y * picture.size.width + pixel.x); };
  const int first = offset_of(picture.at(trail.first));
  const int step = offset_of(picture.at(trail.at(1))) - first;
  const auto is_shown = [&](int round) {
    return AllInside || lies_in(picture.size, picture.at(trail.at(round)));
  };

  // All loads come first, so that they are in flight together.
  std::uint8_t bytes[reach_rounds][3];
#pragma unroll
  for (int round = 0; round < reach_rounds; ++round) {
    const std::uint8_t* const pixel =
        picture.pixels + (trail.has(round) && is_shown(round) ? first + round * step : 0);
#pragma unroll
    for (int c = 0; c < 3; ++c) bytes[round][c] = __ldg(pixel + c);
  }
#pragma unroll
  for (int round = 0; round < reach_rounds; ++round) {
    const auto level = [&](int c) {
      return is_shown(round) ? static_cast<float>(bytes[round][c]) : colours.fill[c];
    };
    const auto number = [&](int c) { return level(c) * colours.scale[c] + colours.offset[c]; };
    Quad quad = narrow({number(0), number(1), number(2), 0});
    quad = {__byte_perm(quad.x, quad.y, colours.order.x), __byte_perm(quad.x, quad.y, colours.order.y)};
    if (trail.has(round))
      reached[trail.place + round * trail.place_step] =
          AllInside || lies_in(item.input, trail.at(round)) ? quad : Quad{};
  }
}

__device__ void load_from_tensor(ReachedInput& reached, const StemItem& item, int image, const Trail& trail) {
  const Index first = (image * item.input.height + trail.first.y) * item.input.width + trail.first.x;
  const Half* pixel = item.run.in.get() + 3 * first;
  Quad quads[reach_rounds];
#pragma unroll
  for (int round = 0; round < reach_rounds; ++round, pixel += 3 * line_threads * item.input.width)
    quads[round] = load_halves(pixel, lies_in(item.input, trail.at(round)) ? 3 : 0);
#pragma unroll
  for (int round = 0; round < reach_rounds; ++round) {
    if (trail.has(round)) reached[trail.place + round * trail.place_step] = quads[round];
  }
}

/// Fills `reached` from the input's pixel `first` on, with zeros beyond the input.
__device__ void load_reach(ReachedInput& reached, const StemItem& item, int image, int2 first,
                           const StemColours& colours) {
  if (threadIdx.x >= line_threads * reach_side) return;
  const ShiftedPicture& picture = item.picture;
  if (picture.pixels == nullptr) return load_from_tensor(reached, item, image, Trail(first, false));
  // Neighbouring lanes keep to a row of the picture, whichever way it is turned.
  const Trail trail(first, picture.across.x == 0);
  const auto is_inside = [&](int2 pixel) {
    return lies_in(item.input, pixel) & lies_in(picture.size, picture.at(pixel));
  };
  if (is_inside(first) & is_inside({first.x + reach_side - 1, first.y + reach_side - 1})) {
    load_from_picture<true>(reached, item, trail, colours);
  } else {
    load_from_picture<false>(reached, item, trail, colours);
  }
}

using StemPlace = RimmedPlace<stem_warps>;

/// Runs the first two layers for `Count` of a lane's places, from number `First` on.
template <int First, int Count>
__device__ void fill_stem_places(RimmedPatch<1>& rimmed, const ReachedInput& reached, const Stem& stem,
                                 Size maps, Cell patch) {
  constexpr int term_chunks = 3;
  const int own_quad = threadIdx.x % chunk_quads;
  Quad terms[Count][term_chunks];
#pragma unroll
  for (int chunk = 0; chunk < term_chunks; ++chunk) {
    // The quads beyond the ninth tap have no weight.
    const unsigned tap = min(chunk * chunk_quads + own_quad, 8);
    const Quad* const taps = &reached[tap / 3 * reach_pitch + tap % 3];
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const StemPlace place(First + i);
      terms[i][chunk] = taps[2 * (place.y * reach_pitch + place.x)];
    }
  }
  Quad results[Count];
  mix_channels(results, terms, stem.first, 0);
  Quad middle[Count][1];
#pragma unroll
  for (int i = 0; i < Count; ++i) middle[i][0] = results[i];
  mix_channels(results, middle, stem.second, 0);
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    const StemPlace place(First + i);
    // The depthwise layer pads with zeros, not with this layer's bias.
    if (place.exists) rimmed[0][place.index()][own_quad] = place.is_inside(patch, maps) ? results[i] : Quad{};
  }
}

__global__ void __launch_bounds__(stem_threads, is_for_turing ? 2 : 5)
    stem_kernel(const __grid_constant__ Ragged<StemItem> items, const __grid_constant__ Stem stem,
                const __grid_constant__ StemColours colours) {
  __shared__ ReachedInput reached;
  alignas(16) __shared__ RimmedPatch<1> rimmed;
  const Placed<StemItem>& mine = items.mine();
  const ImageRun& run = mine.item.run;
  const Cell patch = InnerPatch::corner(blockIdx.x - mine.first_block, run, run.in_size);
  load_reach(reached, mine.item, patch.image, {2 * (patch.x - 1) - run.pad_x, 2 * (patch.y - 1) - run.pad_y},
             colours);
  __syncthreads();
  constexpr int half = StemPlace::count / 2;
  fill_stem_places<0, half>(rimmed, reached, stem, run.in_size, patch);
  fill_stem_places<half, half - 2>(rimmed, reached, stem, run.in_size, patch);
  // The last tile holds four pixels, and only the first warp has it.
  if (threadIdx.x < warp_lanes)
    fill_stem_places<StemPlace::count - 2, 2>(rimmed, reached, stem, run.in_size, patch);
  slide_over_patch<1, 1>(rimmed, run, stem.third, patch, stem.pool);
}

StemColours colours_of(const ops::Warp& warp) {
  const bool is_reversed = warp.normalisation.order == ops::Normalisation::Order::bgr;
  StemColours colours{.order = is_reversed ? uint2{0x3254, 0x7610} : uint2{0x3210, 0x7654}};
  for (int c = 0; c < 3; ++c) {
    colours.scale[c] = warp.normalisation.scale[is_reversed ? 2 - c : c] / 255;
    colours.offset[c] = warp.normalisation.offset[is_reversed ? 2 - c : c];
    colours.fill[c] = warp.fill[c] * 255;
  }
  return colours;
}

ShiftedPicture shifted_picture(const ops::Warp& warp) {
  const Affine& map = warp.to_source;
  const auto step = [](float x, float y) {
    return char2{static_cast<signed char>(x), static_cast<signed char>(y)};
  };
  return {warp.source.row(0),
          warp.source.size,
          {static_cast<int>(map.c), static_cast<int>(map.f)},
          step(map.a, map.d),
          step(map.b, map.e)};
}

}  // namespace

bool stem_can_read(const ops::Warp& warp, const ops::Warp& first) {
  return is_shift(warp) && warp.source.format.channels == 3 && warp.source.bytes() < std::size_t{1} << 31U &&
         warp.border != ops::Border::edge && warp.normalise && has_plain_target(warp) &&
         !warp.normalisation.planar && warp.normalisation == first.normalisation && warp.fill == first.fill;
}

void launch_stem(cuda::Staging& staging, std::span<const StemRun> runs, const Stem& stem) {
  std::vector<StemItem> items;
  StemColours colours;
  for (const auto& [run, maps, warp] : runs) {
    StemItem& item = items.emplace_back(StemItem{run, run.in_size});
    item.run.in_size = maps;
    item.run.lay_grid(InnerPatch::grid_over(maps));
    if (warp == nullptr) continue;
    item.picture = shifted_picture(*warp);
    colours = colours_of(*warp);
  }
  const auto patches = [](const StemItem& item) {
    return item.run.images * InnerPatch::grid_over(item.run.in_size).area();
  };
  const auto launch = [&](const Ragged<StemItem>& ragged, unsigned blocks) {
    stem_kernel<<<blocks, stem_threads, 0, staging.stream().get()>>>(ragged, stem, colours);
  };
  launch_ragged<StemItem>("stem", staging, items, patches, launch, Ragged<StemItem>::room);
}

}  // namespace facemill::kernels
