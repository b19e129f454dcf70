#include "engine/cpu/pictures/colour_row.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/pictures/colour_row.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace facemill::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr Floats d;
constexpr hn::RebindToSigned<Floats> ints;
constexpr int width = hn::MaxLanes(d);

/// The functions of ops/picture/colour.h follow, for a vector of pixels.
struct Colours {
  Vector r, g, b, a;
};

HWY_INLINE Vector saturate(Vector v) {
  return hn::IfThenElseZero(v > hn::Zero(d), hn::Min(v, hn::Set(d, 1)));
}

HWY_INLINE Colours on_white(const Colours& c) {
  const Vector white = hn::Set(d, 1) - c.a;
  return {c.r + white, c.g + white, c.b + white, c.a};
}

/// Not premultiplied.
HWY_INLINE Colours hue_of(const Colours& c) {
  const Vector gain = hn::IfThenElseZero(c.a > hn::Zero(d), hn::Set(d, 1) / c.a);
  return {c.r * gain, c.g * gain, c.b * gain, c.a};
}

HWY_INLINE Vector luma(const Colours& c) {
  return c.g + hn::Set(d, 0.299F) * (c.r - c.g) + hn::Set(d, 0.114F) * (c.b - c.g);
}

Colours look_up(const ColourTable& table, const Colours& colour) {
  const Colours hue = hue_of(colour);
  const int side = table.side;
  Vector cell = hn::Zero(d);
  const auto locate = [&](Vector value) HWY_ATTR {
    const Vector position = saturate(value) * hn::Set(d, static_cast<float>(side - 1));
    const Vector below = hn::Min(hn::Floor(position), hn::Set(d, static_cast<float>(side - 2)));
    cell = hn::MulAdd(cell, hn::Set(d, static_cast<float>(side)), below);
    return position - below;
  };
  const Vector r = locate(hue.r);
  const Vector g = locate(hue.g);
  const Vector b = locate(hue.b);
  const auto entry = hn::ConvertTo(ints, cell) * hn::Set(ints, 3);
  const auto mix = [](Vector from, Vector to, Vector share)
                       HWY_ATTR { return hn::MulAdd(to - from, share, from); };
  const auto along_blue = [&](const float* first) HWY_ATTR {
    return mix(hn::GatherIndex(d, first, entry), hn::GatherIndex(d, first + 3, entry), b);
  };
  const auto along_green = [&](const float* first) HWY_ATTR {
    return mix(along_blue(first), along_blue(first + Index{3} * side), g);
  };
  const auto channel = [&](const float* first) HWY_ATTR {
    return saturate(mix(along_green(first), along_green(first + Index{3} * side * side), r)) * colour.a;
  };
  return {channel(table.entries), channel(table.entries + 1), channel(table.entries + 2), colour.a};
}

/// A target's channels, from 0 to 1 or as normalised.
using Channels = std::array<Vector, 4>;

HWY_INLINE Channels numbers_of(const ops::Normalisation& rule, const Colours& colour) {
  using Order = ops::Normalisation::Order;
  const Colours flat = on_white(colour);
  const Colours c{saturate(flat.r), saturate(flat.g), saturate(flat.b), flat.a};
  const auto scaled = [&](Vector value, int channel) HWY_ATTR {
    return hn::MulAdd(value, hn::Set(d, rule.scale[channel]), hn::Set(d, rule.offset[channel]));
  };
  if (rule.order == Order::grey) return {scaled(luma(c), 0), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  if (rule.order == Order::bgr) return {scaled(c.b, 0), scaled(c.g, 1), scaled(c.r, 2), hn::Zero(d)};
  return {scaled(c.r, 0), scaled(c.g, 1), scaled(c.b, 2), hn::Zero(d)};
}

template <int Count>
HWY_INLINE Channels channels_of(const Colours& colour) {
  const Colours c = Count % 2 == 0 ? hue_of(colour) : on_white(colour);
  if (Count < 3) return {luma(c), c.a, c.a, c.a};
  return {c.r, c.g, c.b, c.a};
}

template <class T>
HWY_INLINE auto stored_as(Vector value) {
  if constexpr (std::is_same_v<T, float>) {
    return value;
  } else {
    const Vector rounded = hn::MulAdd(saturate(value), hn::Set(d, 255), hn::Set(d, 0.5F));
    return hn::DemoteTo(hn::Rebind<T, Floats>(), hn::ConvertTo(ints, rounded));
  }
}

/// `plane` is the distance between channels, or 0 to interleave them.
template <int Count, class T>
HWY_INLINE void put(T* to, Index plane, const Channels& values) {
  constexpr hn::Rebind<T, Floats> tag;
  if (Count == 1 || plane != 0) {
#pragma GCC unroll 4
    for (int c = 0; c < Count; ++c) hn::StoreU(stored_as<T>(values[c]), tag, to + c * plane);
  } else if constexpr (Count == 3) {
    hn::StoreInterleaved3(stored_as<T>(values[0]), stored_as<T>(values[1]), stored_as<T>(values[2]), tag, to);
  } else if constexpr (Count == 4) {
    hn::StoreInterleaved4(stored_as<T>(values[0]), stored_as<T>(values[1]), stored_as<T>(values[2]),
                          stored_as<T>(values[3]), tag, to);
  }
}

template <int Count, class T>
void store_vectors(const ops::Warp warp, int y, const ColourRow& row) {
  constexpr bool floats = std::is_same_v<T, float>;
  const bool normalise = floats && warp.normalise;
  const Index plane = normalise && warp.normalisation.planar ? warp.target.size.area() : 0;
  const Index step = plane != 0 ? 1 : Count;
  const int end = row.width();
  T* to = static_cast<T*>(warp.target.data) + Index{y} * end * step;
  const std::array planes{row.plane(0), row.plane(1), row.plane(2), row.plane(3)};
  for (int next = 0; next < end; next += width) {
    // The last vector overlaps the one before it.
    const int x = std::min(next, end - width);
    Colours colour{hn::LoadU(d, planes[0] + x), hn::LoadU(d, planes[1] + x), hn::LoadU(d, planes[2] + x),
                   hn::LoadU(d, planes[3] + x)};
    if (warp.to_srgb.entries != nullptr) colour = look_up(warp.to_srgb, Colours(colour));
    put<Count>(to + x * step, plane,
               normalise ? numbers_of(warp.normalisation, colour) : channels_of<Count>(colour));
  }
}

template <class T>
bool store_as(const ops::Warp& warp, int y, const ColourRow& row) {
  const int channels = warp.target.format.channels;
  if (channels == 1) store_vectors<1, T>(warp, y, row);
  if (channels == 3) store_vectors<3, T>(warp, y, row);
  if (channels == 4) store_vectors<4, T>(warp, y, row);
  return channels == 1 || channels == 3 || channels == 4;
}

/// False for the rare targets that have no vector code.
bool store_in_vectors(const ops::Warp& warp, int y, const ColourRow& row) {
  if (row.width() < width) return false;
  if (warp.target.format.type == DataType::f32) return store_as<float>(warp, y, row);
  return warp.target.format.type == DataType::u8 && !warp.normalise && store_as<std::uint8_t>(warp, y, row);
}

/// Returns how many of the pixels it has done: all but a few.
int normalise_pixels(float* to, const std::uint8_t* from, int count, const ops::Normalisation& rule) {
  constexpr hn::Rebind<std::uint8_t, Floats> bytes;
  // Three vectors hold whole pixels, so the channels' factors repeat with them.
  std::array<float, std::size_t{3} * width> scales;
  std::array<float, std::size_t{3} * width> offsets;
  for (std::size_t i = 0; i < scales.size(); ++i) {
    scales[i] = rule.scale[i % 3] / 255;
    offsets[i] = rule.offset[i % 3];
  }
  constexpr int run = 16;
  constexpr hn::CappedTag<std::uint8_t, run> wide;
  std::array<std::uint8_t, std::size_t{3} * std::max(run, width)> swapped;
  constexpr int step = static_cast<int>(swapped.size() / 3);
  int done = 0;
  for (; done + step <= count; done += step, from += swapped.size(), to += swapped.size()) {
    const std::uint8_t* ordered = from;
    if (rule.order == ops::Normalisation::Order::bgr) {
      for (std::size_t i = 0; i < swapped.size(); i += 3 * hn::MaxLanes(wide)) {
        hn::Vec<decltype(wide)> r, g, b;
        hn::LoadInterleaved3(wide, from + i, r, g, b);
        hn::StoreInterleaved3(b, g, r, wide, &swapped[i]);
      }
      ordered = swapped.data();
    }
#pragma GCC unroll 12
    for (std::size_t i = 0; i < swapped.size(); i += width) {
      const Vector value = hn::ConvertTo(d, hn::PromoteTo(ints, hn::LoadU(bytes, ordered + i)));
      const std::size_t place = i % scales.size();
      hn::StoreU(hn::MulAdd(value, hn::LoadU(d, &scales[place]), hn::LoadU(d, &offsets[place])), d, to + i);
    }
  }
  return done;
}

/// Returns how many of the row's pixels it has done: all but a few.
int blend_bytes(const ops::Blend& blend, int y, const ColourRow& top, const ColourRow& mask) {
  constexpr hn::Rebind<std::uint8_t, Floats> bytes;
  std::uint8_t* const target = blend.target.row(y) + Index{3} * blend.region.left;
  const Vector one = hn::Set(d, 1);
  int x = 0;
  for (; x + width <= top.width(); x += width) {
    const Vector white = saturate(hn::LoadU(d, mask.plane(0) + x));
    const Vector wanted = blend.sense == ops::MaskSense::replace ? white : one - white;
    const auto counts = wanted >= hn::Set(d, 0.5F / 255);
    if (hn::AllFalse(d, counts)) continue;
    const Vector share = hn::IfThenElseZero(counts, wanted);
    const Vector alpha = hn::LoadU(d, top.plane(3) + x);
    std::array<hn::Vec<decltype(bytes)>, 3> own;
    hn::LoadInterleaved3(bytes, target + Index{3} * x, own[0], own[1], own[2]);
#pragma GCC unroll 3
    for (int c = 0; c < 3; ++c) {
      const Vector from = hn::ConvertTo(d, hn::PromoteTo(ints, own[c])) * hn::Set(d, 1.F / 255);
      const Vector above = hn::MulAdd(hn::LoadU(d, top.plane(c) + x), hn::Set(d, blend.tint.gain[c]),
                                      alpha * hn::Set(d, blend.tint.offset[c]));
      const Vector goal = hn::MulAdd(blend.mode == ops::BlendMode::atop ? from : one, one - alpha, above);
      own[c] = stored_as<std::uint8_t>(hn::MulAdd(goal - from, share, from));
    }
    hn::StoreInterleaved3(own[0], own[1], own[2], bytes, target + Index{3} * x);
    if (blend.changed.data == nullptr) continue;
    std::uint8_t* const changed = blend.changed.row(y) + blend.region.left + x;
    const auto marks = stored_as<std::uint8_t>(hn::IfThenElseZero(counts, one));
    hn::StoreU(hn::Or(hn::LoadU(bytes, changed), marks), bytes, changed);
  }
  return x;
}

}  // namespace
}  // namespace facemill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace facemill::cpu {

HWY_EXPORT(store_in_vectors);
HWY_EXPORT(normalise_pixels);
HWY_EXPORT(blend_bytes);

bool only_normalises(const ops::Warp& warp) {
  const Affine& map = warp.to_source;
  const auto is_whole = [](float shift) { return shift == std::round(shift) && std::fabs(shift) < 1e6F; };
  return warp.normalise && !warp.normalisation.planar &&
         warp.normalisation.order != ops::Normalisation::Order::grey &&
         warp.source.format == PixelFormat{3} && warp.target.format == PixelFormat{3, DataType::f32} &&
         warp.to_srgb.entries == nullptr && warp.border == ops::Border::fill && warp.fill[3] == 1 &&
         map.a == 1 && map.b == 0 && map.d == 0 && map.e == 1 && is_whole(map.c) && is_whole(map.f);
}

void normalise_row(const ops::Warp& warp, int y) {
  const int shift = static_cast<int>(warp.to_source.c);
  const int row = y + static_cast<int>(warp.to_source.f);
  const int width = warp.target.size.width;
  const bool has_row = row >= 0 && row < warp.source.size.height;
  const int first = has_row ? std::clamp(-shift, 0, width) : width;
  const int end = std::clamp(warp.source.size.width - shift, first, width);
  float* const to = warp.target.row<float>(y);
  const auto fill = [&](int from, int until) {
    if (from < until) warp.store(from, y, {warp.fill[0], warp.fill[1], warp.fill[2], 1});
    for (Index i = Index{3} * (from + 1); i < Index{3} * until; ++i) to[i] = to[i - 3];
  };
  fill(0, first);
  fill(end, width);
  if (first == end) return;
  const int done = HWY_DYNAMIC_DISPATCH(normalise_pixels)(to + Index{3} * first,
                                                          warp.source.row(row) + Index{3} * (first + shift),
                                                          end - first, warp.normalisation);
  for (int x = first + done; x < end; ++x) warp.store(x, y, ops::load_colour(warp.source, x + shift, row));
}

int blend_row(const ops::Blend& blend, int y, const ColourRow& top, const ColourRow& mask) {
  return HWY_DYNAMIC_DISPATCH(blend_bytes)(blend, y, top, mask);
}

void store_row(const ops::Warp& warp, int y, const ColourRow& colours) {
  if (HWY_DYNAMIC_DISPATCH(store_in_vectors)(warp, y, colours)) return;
  for (int x = 0; x < colours.width(); ++x) warp.store(x, y, colours.at(x));
}

}  // namespace facemill::cpu
#endif
