#include "vision/tracking/schedule.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "core/boxes.h"

namespace facemill::tracking {
namespace {

/// Frames are compared in blocks, at so many pixels on their longer side or up to twice as many.
constexpr float compared_side = 321;
constexpr int block_side = 12;
/// In those pixels: how far a thing may move from frame to frame, beside the camera.
constexpr int farthest_move = 16;
/// The mean difference in grey levels between a new thing and whatever was near it a frame before.
constexpr int novel_difference = 14;
/// A sudden change is so many times as large as the changes before and after it.
constexpr int suddenness = 6;

/// A block of a frame.
struct Tile {
  const Pixels* grey;
  int x;
  int y;

  Tile moved(int dx, int dy) const { return {grey, x + dx, y + dy}; }
  bool is_inside() const {
    return x >= 0 && y >= 0 && x + block_side <= grey->size.width && y + block_side <= grey->size.height;
  }
  /// The sum of absolute differences.
  int difference(const Tile& other) const {
    int sum = 0;
    for (int row = 0; row < block_side; ++row) {
      const std::uint8_t* a = grey->row(y + row) + x;
      const std::uint8_t* b = other.grey->row(other.y + row) + other.x;
#pragma omp simd reduction(+ : sum)
      for (int column = 0; column < block_side; ++column) sum += std::abs(a[column] - b[column]);
    }
    return sum;
  }
};

/// Whether `now` came all at once, and either left the place as it had been or was as still afterwards as the
/// place was before. Motion does neither, and what it brings was nearby a frame before.
bool is_sudden(const Tile& long_before, const Tile& before, const Tile& now, const Tile& after) {
  const int least = novel_difference * block_side * block_side;
  const int change = now.difference(before);
  if (change < least) return false;
  const int unrest =
      std::min(after.difference(before), std::max(after.difference(now), before.difference(long_before)));
  const int needed = std::max({least, suddenness * unrest, change / 2});
  if (change < needed) return false;
  for (int dy = -farthest_move; dy <= farthest_move; ++dy) {
    for (int dx = -farthest_move; dx <= farthest_move; ++dx) {
      const Tile nearby = before.moved(dx, dy);
      if (nearby.is_inside() && now.difference(nearby) < needed) return false;
    }
  }
  return true;
}

/// As a person does in a time-lapse, or a window on a screen. The last three frames follow one another in a
/// shot.
bool shows_something_new(const Frame& long_before, const Frame& before, const Frame& frame,
                         const Frame& next) {
  const auto corner_of = [](const Frame& of, Point shift) {
    const auto [grey, scale] = of.picture->level_for(longer_side(of.picture->frame()), compared_side);
    return Tile{&grey, static_cast<int>(std::lround(shift.x * scale)),
                static_cast<int>(std::lround(shift.y * scale))};
  };
  const Point back = frame.camera.value() * -1;
  // At the start of a shot nothing says that the place was still, and `frame` in that role says that it was
  // not.
  const std::array corners{
      before.camera ? corner_of(long_before, back - *before.camera) : corner_of(frame, {}),
      corner_of(before, back), corner_of(frame, {}), corner_of(next, next.camera.value())};
  const Size size = corners[0].grey->size;
  // The rim is left out, since things come in there from where no frame has shown them.
  constexpr int rim = block_side / 2;
  for (int y = rim; y + block_side + rim <= size.height; y += block_side) {
    for (int x = rim; x + block_side + rim <= size.width; x += block_side) {
      std::array tiles = corners;
      for (Tile& tile : tiles) tile = tile.moved(x, y);
      if (std::ranges::all_of(tiles, &Tile::is_inside) && is_sudden(tiles[0], tiles[1], tiles[2], tiles[3]))
        return true;
    }
  }
  return false;
}

}  // namespace

bool SearchSchedule::is_due(const Frame& frame, const Frame* next) {
  const bool is_at_cut = !frame.camera || next == nullptr || !next->camera;
  // A frame that stays on show for a whole interval is due, however soon it follows a search.
  const bool is_due = is_at_cut || (frame.time + next->time) / 2 - last_search_ > search_interval ||
                      next->time - frame.time > search_interval ||
                      shows_something_new(long_before_, before_, frame, *next);
  long_before_ = std::exchange(before_, frame);
  if (is_due) last_search_ = frame.time;
  return is_due;
}

}  // namespace facemill::tracking
