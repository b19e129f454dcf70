// The one rule by which pictures are read between their pixels.
#pragma once

#include <array>
#include <numbers>

#include "ops/picture/colour.h"

namespace facemill::ops {

/// Pillow's filters. All but `nearest` widen by the factor of shrinking, so that nothing aliases.
enum class Filter : std::uint8_t { nearest, box, bilinear, bicubic, lanczos };

/// What lies outside the source.
enum class Border : std::uint8_t {
  edge,    ///< The nearest source pixel.
  mirror,  ///< The source, reflected about its outermost pixel centres.
  fill,    ///< The fill colour, blended in by the filter like any pixel.
  skip,    ///< Taps outside are dropped and the rest reweighted, as in Pillow; the fill colour is used for
           ///< pixels whose own centre lies outside the source's frame.
};

FM_HOST_DEVICE inline float filter_radius(Filter filter) {
  if (filter == Filter::bilinear) return 1;
  if (filter == Filter::bicubic) return 2;
  return filter == Filter::lanczos ? 3.F : 0.5F;
}

/// Requires |offset| <= filter_radius(filter).
FM_HOST_DEVICE inline float filter_weight(Filter filter, float offset) {
  const float t = std::fabs(offset);
  if (filter == Filter::bilinear) return 1 - t;
  if (filter == Filter::bicubic) {
    return t < 1 ? (1.5F * t - 2.5F) * t * t + 1 : ((2.5F - 0.5F * t) * t - 4) * t + 2;
  }
  if (filter != Filter::lanczos || t < 1e-4F) return 1;
  // sinc(t) sinc(t / 3) from one sine, since sin 3u = (3 - 4 sin^2 u) sin u.
  const float u = t * (std::numbers::pi_v<float> / 3);
  const float sine = std::sin(u);
  return (3 - 4 * sine * sine) * sine * sine / (3 * u * u);
}

/// How much the filter widens along a source axis that a target pixel's steps in x and y move along so far.
FM_HOST_DEVICE inline float filter_stretch(Filter filter, float per_x, float per_y) {
  const float squared = per_x * per_x + per_y * per_y;
  return filter != Filter::nearest && squared > 1 ? std::sqrt(squared) : 1.F;
}

/// The pixel that stands at position `i` of an axis `size` long, or -1 if none does.
FM_HOST_DEVICE inline int border_index(Border border, int i, int size) {
  if (i >= 0 && i < size) return i;
  if (border == Border::fill || border == Border::skip) return -1;
  if (border == Border::edge || size == 1) return i < 0 ? 0 : size - 1;
  const int period = 2 * (size - 1);
  const int distance = i < 0 ? -i : i;
  const int folded = distance < period ? distance : distance % period;
  return folded < size ? folded : period - folded;
}

/// Safe for any value, NaN too.
FM_HOST_DEVICE inline int floor_to_int(float value) {
  const float bounded = value > -1e9F ? (value < 1e9F ? value : 1e9F) : -1e9F;
  const int whole = static_cast<int>(bounded);
  return static_cast<float>(whole) > bounded ? whole - 1 : whole;
}

/// The positions along one axis that a filter reaches: centre - reach < i <= centre + reach, and never none.
struct Taps {
  Filter filter;
  float centre;
  float step;
  int first;
  int last;

  FM_HOST_DEVICE Taps(Filter kind, float at, float stretch) : filter(kind), centre(at), step(1 / stretch) {
    const float reach = filter_radius(filter) * stretch;
    last = floor_to_int(centre + reach);
    const int after = floor_to_int(centre - reach) + 1;
    // Not std::min, whose reference to a member would keep the object out of a GPU's registers.
    first = filter == Filter::nearest || after > last ? last : after;
  }
  /// Weights do not sum to 1.
  FM_HOST_DEVICE float weight(int i) const {
    return filter_weight(filter, (static_cast<float>(i) - centre) * step);
  }
};

/// A picture as seen from another's pixels. With p = to_source(x, y), the colour at (x, y) is the mean of the
/// premultiplied source pixels (i, j), weighted by k((i - p.x) / sx) * k((j - p.y) / sy), where k is the
/// filter, sx = max(1, hypot(a, b)) and sy = max(1, hypot(d, e)) for the entries of `to_source`. So the
/// filter is separable along the source's axes, and a plain resize is Pillow's. `nearest` takes floor(p +
/// 0.5). Time grows with the area of the source's plane that is viewed, border included: callers must bound
/// it.
struct Sampler {
  Pixels source;
  Affine to_source;
  Filter filter = Filter::bilinear;
  Border border = Border::edge;
  Rgba fill;

  /// Columns are taken this many at a time, so that their weights stay in registers from row to row.
  static constexpr int strip = 4;

  /// Who shares the strips of one pixel. A kernel may bring a larger team.
  struct Alone {
    static constexpr int size = 1;
    FM_HOST_DEVICE static int rank() { return 0; }
    FM_HOST_DEVICE static float sum(float value) { return value; }
  };

  template <class Team = Alone>
  FM_HOST_DEVICE Rgba operator()(int x, int y, Team team = {}) const {
    const Point p = to_source({static_cast<float>(x), static_cast<float>(y)});
    if (border == Border::skip && !(in_frame(p.x, source.size.width) && in_frame(p.y, source.size.height))) {
      return fill;
    }
    if (filter == Filter::nearest) return pixel(floor_to_int(p.x + 0.5F), floor_to_int(p.y + 0.5F));
    const float across = filter_stretch(filter, to_source.a, to_source.b);
    const float down = filter_stretch(filter, to_source.d, to_source.e);
    if (filter == Filter::bilinear && across == 1 && down == 1 && !source.format.has_alpha()) {
      const Corners around(*this, p);
      if (around.found() && source.format.type == DataType::f32) return between<float>(around, 1);
      if (around.found() && source.format.type == DataType::u8)
        return between<std::uint8_t>(around, 1.F / 255);
    }
    const Taps columns(filter, p.x, across);
    const Taps rows(filter, p.y, down);
    const bool bytes = source.format.type == DataType::u8;
    if (bytes && source.format.channels == 3) return average<3>(columns, rows, team);
    if (bytes && source.format.channels == 1) return average<1>(columns, rows, team);
    return average<any_format>(columns, rows, team);
  }

 private:
  static constexpr int any_format = 0;

  /// The weight of all taps along an axis, and of those that found a pixel.
  struct Weights {
    float all = 0;
    float found = 0;

    FM_HOST_DEVICE void add(float weight, int index) {
      all += weight;
      found += index < 0 ? 0.F : weight;
    }
  };

  /// The four pixels round a point, which is all that enlarging a mask or a blur reads.
  struct Corners {
    int left, right, top, bottom;
    Point share;

    FM_HOST_DEVICE Corners(const Sampler& sampler, Point p) {
      const int i = floor_to_int(p.x);
      const int j = floor_to_int(p.y);
      const Size size = sampler.source.size;
      left = border_index(sampler.border, i, size.width);
      right = border_index(sampler.border, i + 1, size.width);
      top = border_index(sampler.border, j, size.height);
      bottom = border_index(sampler.border, j + 1, size.height);
      share = p - Point{static_cast<float>(i), static_cast<float>(j)};
    }
    FM_HOST_DEVICE bool found() const { return left >= 0 && right >= 0 && top >= 0 && bottom >= 0; }
  };

  template <class T>
  FM_HOST_DEVICE Rgba between(const Corners& corners, float unit) const {
    const int channels = source.format.channels;
    const Index left = Index{corners.left} * channels;
    const Index right = Index{corners.right} * channels;
    const auto along = [&](const T* row) {
      const auto first = static_cast<float>(row[left]);
      return first + (static_cast<float>(row[right]) - first) * corners.share.x;
    };
    const auto channel = [&](int c) {
      const float upper = along(source.row<T>(corners.top) + c);
      return (upper + (along(source.row<T>(corners.bottom) + c) - upper) * corners.share.y) * unit;
    };
    const float red = channel(0);
    return channels == 1 ? Rgba{red, red, red, 1} : Rgba{red, channel(1), channel(2), 1};
  }

  FM_HOST_DEVICE static bool in_frame(float position, int size) {
    return position >= -0.5F && position < static_cast<float>(size) - 0.5F;
  }

  FM_HOST_DEVICE Rgba pixel(int i, int j) const {
    const int x = border_index(border, i, source.size.width);
    const int y = border_index(border, j, source.size.height);
    return x < 0 || y < 0 ? fill : load_colour(source, x, y);
  }

  /// Opaque 8-bit pixels come unscaled and without alpha, and grey ones in `r` alone.
  template <int ByteChannels>
  FM_HOST_DEVICE void add_pixel(Rgba& sum, int x, int y, float weight) const {
    if constexpr (ByteChannels == any_format) {
      sum = sum + load_colour(source, x, y) * weight;
    } else {
      const auto* row =
          static_cast<const std::uint8_t*>(source.data) + Index{y} * source.size.width * ByteChannels;
      const std::uint8_t* bytes = row + Index{x} * ByteChannels;
      sum.r += weight * static_cast<float>(bytes[0]);
      if constexpr (ByteChannels == 3) {
        sum.g += weight * static_cast<float>(bytes[1]);
        sum.b += weight * static_cast<float>(bytes[2]);
      }
    }
  }

  template <int ByteChannels, class Team>
  FM_HOST_DEVICE Rgba average(const Taps& columns, const Taps& rows, Team team) const {
    Rgba sum;
    Weights across;
    Weights down;
    for (int left = columns.first + strip * team.rank(); left <= columns.last; left += strip * team.size) {
      std::array<int, strip> xs{-1, -1, -1, -1};
      std::array<float, strip> weights{};
      for (int k = 0; k < strip; ++k) {
        if (left + k > columns.last) continue;
        xs[k] = border_index(border, left + k, source.size.width);
        weights[k] = columns.weight(left + k);
        across.add(weights[k], xs[k]);
      }
      down = {};
      for (int j = rows.first; j <= rows.last; ++j) {
        const int y = border_index(border, j, source.size.height);
        const float weight = rows.weight(j);
        down.add(weight, y);
        if (y < 0) continue;
        for (int k = 0; k < strip; ++k) {
          if (xs[k] >= 0) add_pixel<ByteChannels>(sum, xs[k], y, weights[k] * weight);
        }
      }
    }
    sum = {team.sum(sum.r), team.sum(sum.g), team.sum(sum.b), team.sum(sum.a)};
    across = {team.sum(across.all), team.sum(across.found)};
    if constexpr (ByteChannels == 1) sum.g = sum.b = sum.r;
    return normalised(sum, ByteChannels == any_format ? 1.F : 255.F, across.found * down.found,
                      across.all * down.all);
  }

  FM_HOST_DEVICE Rgba normalised(Rgba sum, float full_scale, float found, float all) const {
    if (found == 0) return fill;
    const float total = border == Border::skip ? found : all;
    const float share = found == total ? 1.F : found / total;
    Rgba colour = sum * (1 / (total * full_scale));
    if (!source.format.has_alpha()) colour.a = share;
    return colour + fill * (1 - share);
  }
};

}  // namespace facemill::ops
