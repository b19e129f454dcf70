#include "vision/tracking/motion.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/boxes.h"
#include "core/pixels/halve.h"
#include "vision/picture/layer.h"

namespace facemill::tracking {
namespace {

constexpr int thumbnail_side = 48;
/// A box is looked for on the level where it has from so many pixels a side to twice that.
constexpr float patch_side = 14;
/// What a match loses by lying at the edge of the search, so that an even area stays where it is expected.
constexpr float straying_cost = 0.08F;

Image halved(const Pixels& from) {
  Image half = Image::allocate({from.size.width / 2, from.size.height / 2}, from.format);
  for (int y = 0; y < half.pixels.size.height; ++y)
    halve_rows(from.row(2 * y), from.row(2 * y + 1), half.pixels.row(y), half.pixels.size.width);
  return half;
}

/// Of a region of `a` with the same region of `b`, moved. What leaves the picture is left out; if that is
/// most of it, the result is 0.
float correlation(const Pixels& a, const Pixels& b, const ops::Region& region, int dx, int dy) {
  const int left = std::max(region.left, -dx);
  const int right = std::min(region.right, b.size.width - dx);
  const int top = std::max(region.top, -dy);
  const int bottom = std::min(region.bottom, b.size.height - dy);
  const Index count = Index{std::max(right - left, 0)} * std::max(bottom - top, 0);
  if (count < 12 || 5 * count < 2 * Index{region.right - region.left} * (region.bottom - region.top))
    return 0;
  Index sum_a = 0, sum_b = 0, sum_aa = 0, sum_bb = 0, sum_ab = 0;
  for (int y = top; y < bottom; ++y) {
    const std::uint8_t* row_a = a.row(y);
    const std::uint8_t* row_b = b.row(y + dy);
    for (int x = left; x < right; ++x) {
      const Index p = row_a[x], q = row_b[x + dx];
      sum_a += p, sum_b += q, sum_aa += p * p, sum_bb += q * q, sum_ab += p * q;
    }
  }
  const auto centred = [&](Index product, Index p, Index q) {
    return static_cast<double>(count * product - p * q);
  };
  const double noise = 0.25 * static_cast<double>(count * count);  // Of half a grey level.
  return static_cast<float>(
      centred(sum_ab, sum_a, sum_b) /
      std::sqrt((centred(sum_aa, sum_a, sum_a) + noise) * (centred(sum_bb, sum_b, sum_b) + noise)));
}

/// Where a parabola through three evenly spaced values peaks, from the middle one.
float peak_offset(float before, float at, float after) {
  const float curvature = 2 * at - before - after;
  return curvature > 1e-6F ? std::clamp((after - before) / (2 * curvature), -0.5F, 0.5F) : 0;
}

}  // namespace

Pyramid::Pyramid(Image grey, Size frame)
    : frame_(frame), scale_(longer_side(grey.pixels.size) / longer_side(frame)), levels_{std::move(grey)} {
  for (Size size = levels_.back().pixels.size;
       longer_side(size) > thumbnail_side && std::min(size.width, size.height) > 8;
       size = levels_.back().pixels.size)
    levels_.push_back(halved(levels_.back().pixels));
}

std::size_t Pyramid::index_for(float length, float pixels) const {
  return std::min(static_cast<std::size_t>(std::max(0.F, std::log2(length * scale_ / pixels))),
                  levels_.size() - 1);
}

Pyramid::Level Pyramid::level_for(float length, float pixels) const {
  const std::size_t index = index_for(length, pixels);
  return {levels_[index].pixels, std::ldexp(scale_, -static_cast<int>(index))};
}

Pyramid::Match Pyramid::search(std::size_t level, const Box& box, const Pyramid& other, Point guess,
                               int reach) const {
  const float scale = std::ldexp(scale_, -static_cast<int>(level));
  const Pixels& here = levels_[level].pixels;
  const ops::Region region =
      picture::region_of({box.x * scale, box.y * scale, box.width * scale, box.height * scale}, here.size);
  const auto at = [&](int dx, int dy) {
    return correlation(here, other.levels_[level].pixels, region, dx, dy);
  };

  const auto start_x = static_cast<int>(std::lround(guess.x * scale));
  const auto start_y = static_cast<int>(std::lround(guess.y * scale));
  int best_x = start_x, best_y = start_y;
  float best = 0;
  for (int dy = -reach; dy <= reach; ++dy) {
    for (int dx = -reach; dx <= reach; ++dx) {
      const float merit =
          at(start_x + dx, start_y + dy) - straying_cost * static_cast<float>(dx * dx + dy * dy) /
                                               static_cast<float>(std::max(reach * reach, 64));
      if (merit > best) best = merit, best_x = start_x + dx, best_y = start_y + dy;
    }
  }
  const float likeness = at(best_x, best_y);
  const Point shift{
      static_cast<float>(best_x) + peak_offset(at(best_x - 1, best_y), likeness, at(best_x + 1, best_y)),
      static_cast<float>(best_y) + peak_offset(at(best_x, best_y - 1), likeness, at(best_x, best_y + 1))};
  return {shift * (1 / scale), likeness};
}

Pyramid::Match Pyramid::follow(const Box& box, const Pyramid& other, std::span<const Point> guesses) const {
  // Hair and ears move with a face, and stay in sight when a hand or a post hides some of it.
  const Box patch =
      grown(box, std::max(0.2F * longer_side(box), (patch_side / scale_ - longer_side(box)) / 2));
  const std::size_t level = index_for(longer_side(patch), patch_side);
  Match best{guesses.front()};
  for (const Point& guess : guesses) {
    if (&guess != guesses.data() && length(guess - guesses.front()) < longer_side(patch) / 8) continue;
    const Match match = search(level, patch, other, guess, 6);
    if (match.likeness > best.likeness) best = match;
  }
  return level == 0 ? best : Match{search(level - 1, patch, other, best.shift, 1).shift, best.likeness};
}

/// A roll or a zoom spoils the match of the whole, but not those of its parts.
bool Pyramid::parts_go_on(const Pyramid& other, Point camera) const {
  constexpr int across = 4;
  const Point tile{static_cast<float>(frame_.width) / across, static_cast<float>(frame_.height) / across};
  int followed = 0;
  for (int i = 0; i < across * across; ++i) {
    const auto [row, column] = std::div(i, across);
    const Box box{static_cast<float>(column) * tile.x, static_cast<float>(row) * tile.y, tile.x, tile.y};
    if (follow(box, other, {&camera, 1}).likeness > 0.85F) ++followed;
  }
  return 2 * followed >= across * across;
}

std::optional<Point> Pyramid::follow_camera(const Pyramid& other) const {
  const std::size_t top = levels_.size() - 1;
  const Box all = frame_of(frame_);
  Match match = search(top, all, other, {}, static_cast<int>(longer_side(levels_[top].pixels.size) / 4));
  if (top > 0) match = search(top - 1, all, other, match.shift, 1);
  if (match.likeness < 0.75F && !parts_go_on(other, match.shift)) return {};
  return top > 1 ? search(top - 2, all, other, match.shift, 1).shift : match.shift;
}

Frame Timeline::add(std::shared_ptr<const Pyramid> picture, double time) {
  if (last_.picture) {
    last_.time += std::max(time - last_time_, 1 / highest_rate);
    last_.camera = last_.picture->follow_camera(*picture);
  }
  last_.picture = std::move(picture);
  last_time_ = time;
  return last_;
}

}  // namespace facemill::tracking
