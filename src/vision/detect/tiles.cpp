#include "vision/detect/tiles.h"

#include <algorithm>
#include <array>
#include <numbers>

#include "core/boxes.h"
#include "vision/face/framing.h"

namespace facemill::face {
namespace {

constexpr float normal_pixels = 2e6F;
constexpr float max_enlargement = 4;
/// A thorough search enlarges small photos by up to this much, which finds more of their smallest faces.
constexpr float thorough_enlargement = 1.5F;
constexpr float thorough_pixels = 4e6F;

/// Larger levels are cut into tiles, so that memory does not grow with the photo.
constexpr Index max_untiled_pixels = 2'400'000;
constexpr int tile_side = 1536;
constexpr float zone_step = 96;  ///< In the input's pixels.
constexpr int close_up_margin = 16;
constexpr float close_up_max_side = 2048;
constexpr float far = 1e6F;

struct Level {
  float scale = 1;
  float min_size = 0;  ///< In the picture's pixels.
  int margin = 0;
};

/// A tile's place along one axis of its level.
struct Span {
  int start = 0;
  int length = 0;
  bool first = true;
  bool last = true;
};

class Planner {
 public:
  Planner(Size picture, const models::Manifest& detector)
      : picture_(picture), input_(detector.input), output_(detector.output) {}

  float finest_scale(const Search& search, int turns) const {
    if (search.min_face) {
      const float scale = std::min(output_.smallest_face / *search.min_face, max_enlargement);
      return search.thorough() ? std::max(scale, 1.F) : scale;
    }
    if (search.thorough() && (turns != 0 || fixed_size())) return 1;
    if (search.thorough()) return std::clamp(scale_for(thorough_pixels), 1.F, thorough_enlargement);
    if (input_.megapixels > 0) return std::min(1.F, scale_for(input_.megapixels * 1e6F));
    return std::min(1.F, fixed_size() ? scale_to_fit(input_.size, 0) : scale_for(normal_pixels));
  }

  /// From `scale` down to a padded level on which a face that fills the frame has a handy size.
  std::vector<Level> levels(float scale) const {
    const float shorter = static_cast<float>(std::min(picture_.width, picture_.height));
    const float longer = longer_side(picture_);
    const float handy = 1.2F * std::sqrt(output_.smallest_face * output_.largest_face);
    float coarsest = std::min({handy / shorter, close_up_max_side / longer, max_enlargement});
    if (fixed_size()) coarsest = std::min(coarsest, scale_to_fit(input_.size, close_up_margin));

    std::vector<Level> levels;
    float min_size = 0;
    while (true) {
      levels.push_back({scale, min_size});
      const float reach = is_tiled(levels.back()) ? tile_reach() : output_.largest_face;
      min_size = reach / 2 / scale;
      // Neighbouring levels must share some sizes of face.
      const float max_step = std::max(2.F, 0.72F * reach / output_.smallest_face);
      const float steps = std::ceil(std::log(scale / coarsest) / std::log(max_step));
      if (steps <= 1) break;
      scale /= std::pow(scale / coarsest, 1 / steps);
    }
    levels.push_back({coarsest, std::min(min_size, shorter / 2), close_up_margin});
    return levels;
  }

  std::vector<Level> softened_levels() const {
    std::vector<Level> levels;
    const auto shorter = static_cast<float>(std::min(picture_.width, picture_.height));
    for (int halvings = 1; std::ldexp(shorter, -halvings) >= 3 * output_.smallest_face; ++halvings) {
      const float scale = std::ldexp(1.F, -halvings);
      levels.push_back({scale, output_.smallest_face / scale, close_up_margin});
    }
    return levels;
  }

  void add_tiles(const Level& level, int turns, Threshold threshold, std::vector<Tile>& tiles) const {
    const Size size = size_of(level, turns);
    const Size most = fixed_size() ? input_.size : is_tiled(level) ? Size{tile_side, tile_side} : size;
    const Affine to_picture = level_to_picture(level, turns);
    for (const Span& rows : spans(size.height, most.height)) {
      for (const Span& columns : spans(size.width, most.width)) {
        const Point origin{static_cast<float>(columns.start), static_cast<float>(rows.start)};
        tiles.push_back({.size = fixed_size() ? most : Size{padded(columns.length), padded(rows.length)},
                         .to_picture = to_picture * Affine::translation(origin),
                         .turns = turns,
                         .threshold = threshold,
                         .min_size = level.min_size * level.scale,
                         .own = inset(columns, rows, 0.4F * static_cast<float>(overlap())),
                         .whole = inset(columns, rows, 0)});
      }
    }
  }

 private:
  bool fixed_size() const { return input_.multiple == 0; }
  int padded(int side) const { return static_cast<int>(round_up(side, input_.multiple)); }
  float scale_for(float pixels) const { return std::sqrt(pixels / static_cast<float>(picture_.area())); }

  float scale_to_fit(Size size, int margin) const {
    const auto room = [&](int side) { return static_cast<float>(std::max(side - 2 * margin, 1)); };
    return std::min(room(size.width) / static_cast<float>(picture_.width),
                    room(size.height) / static_cast<float>(picture_.height));
  }

  Size size_of(const Level& level, int turns) const {
    const auto side = [&](int length) {
      return std::max(1, static_cast<int>(std::lround(static_cast<float>(length) * level.scale))) +
             2 * level.margin;
    };
    const Size size{side(picture_.width), side(picture_.height)};
    return turns % 2 == 0 ? size : Size{size.height, size.width};
  }

  bool is_tiled(const Level& level) const {
    const Size size = size_of(level, 0);
    if (fixed_size()) return size.width > input_.size.width || size.height > input_.size.height;
    return size.area() > max_untiled_pixels;
  }

  /// The largest face that a tiled level must find, and so about how far its tiles overlap.
  float tile_reach() const {
    const int side = fixed_size() ? std::min(input_.size.width, input_.size.height) : tile_side;
    return std::min({output_.largest_face, 5 * output_.smallest_face, static_cast<float>(side) / 4});
  }
  int overlap() const { return static_cast<int>(tile_reach() * 4 / 3); }

  /// The fewest tiles of at most `tile` that cover `length`, evenly spread.
  std::vector<Span> spans(int length, int tile) const {
    if (length <= tile) return {{0, length}};
    const int count = static_cast<int>(ceil_div(length - overlap(), tile - overlap()));
    const int step = static_cast<int>(ceil_div(length - overlap(), count));
    std::vector<Span> spans;
    spans.reserve(count);
    for (int i = 0; i < count; ++i) spans.push_back({i * step, step + overlap(), i == 0, i + 1 == count});
    return spans;
  }

  /// A tile less `margin` at each edge that has a neighbour, and without end at the others.
  static Box inset(const Span& columns, const Span& rows, float margin) {
    const auto low = [&](const Span& span) { return span.first ? -far : margin; };
    const auto high = [&](const Span& span) {
      return span.last ? far : static_cast<float>(span.length) - margin;
    };
    return {low(columns), low(rows), high(columns) - low(columns), high(rows) - low(rows)};
  }

  Affine level_to_picture(const Level& level, int turns) const {
    // A turned half must land on whole pixels of the picture's own half, whose sides are rounded up.
    const int multiple = level.scale == 0.5F ? 2 : 1;
    const auto right = static_cast<float>(round_up(picture_.width, multiple) - 1);
    const auto bottom = static_cast<float>(round_up(picture_.height, multiple) - 1);
    // Spelled out, since a rotation by sines would not land on whole pixels.
    const std::array<Affine, 4> turned{
        {{}, {0, -1, right, 1, 0, 0}, {-1, 0, right, 0, -1, bottom}, {0, 1, 0, -1, 0, bottom}}};
    const float step = 1 / level.scale;
    const float shift = (step - 1) / 2 - static_cast<float>(level.margin) * step;
    return turned.at(turns) * Affine{step, 0, shift, 0, step, shift};
  }

  Size picture_;
  const models::Manifest::Input& input_;
  const models::Manifest::Output& output_;
};

/// Of faces that are turned or large, a thorough search's weakest findings are nearly all false.
Threshold threshold_for(const models::Manifest::Output& output, const Search& search, int turns) {
  if (search.min_score) return {*search.min_score, *search.min_score};
  if (!search.thorough()) return {output.min_score, output.min_score};
  const float wary = std::lerp(output.thorough_min_score, output.min_score, 0.6F);
  return {turns == 0 ? output.thorough_min_score : wary, wary};
}

}  // namespace

float Threshold::at(float share) const {
  constexpr float large_share = 0.1F;
  return std::lerp(small, large, std::min(1.F, std::sqrt(share / large_share)));
}

std::vector<Tile> plan_sweep(Size picture, const models::Manifest& detector, const Search& search,
                             const Sweep& sweep) {
  const Threshold threshold = threshold_for(detector.output, search, sweep.turns);
  std::vector<Tile> tiles;
  if (!sweep.zone) {
    const Planner planner(picture, detector);
    for (const Level& level : planner.levels(sweep.scale))
      planner.add_tiles(level, sweep.turns, threshold, tiles);
    return tiles;
  }

  // Zones come in few sizes, since a network has to lay itself out anew for each.
  const auto fit = [&](float start, float length, int side) {
    const float steps = std::ceil(length * sweep.scale / zone_step);
    const int fitted = std::min(static_cast<int>(steps * zone_step / sweep.scale), side);
    return std::pair(
        std::clamp(static_cast<int>(start + (length - static_cast<float>(fitted)) / 2), 0, side - fitted),
        fitted);
  };
  const auto [left, width] = fit(sweep.zone->x, sweep.zone->width, picture.width);
  const auto [top, height] = fit(sweep.zone->y, sweep.zone->height, picture.height);
  const Affine to_picture = Affine::translation({static_cast<float>(left), static_cast<float>(top)});
  Planner({width, height}, detector).add_tiles({sweep.scale}, sweep.turns, threshold, tiles);
  for (Tile& tile : tiles) {
    tile.to_picture = to_picture * tile.to_picture;
    tile.zone = bounds_of(corners_of(frame_of({width, height}), to_picture));
  }
  return tiles;
}

std::vector<Tile> plan_softened(Size picture, const models::Manifest& detector, const Search& search) {
  const Planner planner(picture, detector);
  std::vector<Tile> tiles;
  for (const Level& level : planner.softened_levels())
    planner.add_tiles(level, 0, threshold_for(detector.output, search, 0), tiles);
  return tiles;
}

std::vector<Tile> plan_tiles(Size picture, const models::Manifest& detector, const Search& search) {
  std::vector<Tile> tiles;
  for (int turns = 0; turns < (search.rotations || search.thorough() ? 4 : 1); ++turns) {
    const Sweep sweep{Planner(picture, detector).finest_scale(search, turns), turns};
    std::ranges::copy(plan_sweep(picture, detector, search, sweep), std::back_inserter(tiles));
  }
  if (search.thorough())
    std::ranges::copy(plan_softened(picture, detector, search), std::back_inserter(tiles));
  return tiles;
}

float finest_scale(Size picture, const models::Manifest& detector, const Search& search) {
  return Planner(picture, detector).finest_scale(search, 0);
}

Tile close_up_of(const Face& face, int steps, const Affine& to_picture, const models::Manifest& detector) {
  constexpr int usual_side = 128;
  const float turn = 2 * std::numbers::pi_v<float> / static_cast<float>(steps);
  const int side =
      detector.input.multiple != 0 ? static_cast<int>(round_up(usual_side, detector.input.multiple)) : 0;
  const Size size = side != 0 ? Size{side, side} : detector.input.size;
  const float handy = std::min(2.4F * detector.output.smallest_face, 0.4F * longer_side(size));
  const float step = longer_side(face.box) / handy;
  const Box all = grown(frame_of(size), far);
  return {.size = size,
          .to_picture = to_picture * Affine::translation(face.box.centre()) *
                        Affine::rotation(turn * std::round(eye_angle(face) / turn)) *
                        Affine::scaling(step, step) * Affine::translation(frame_of(size).centre() * -1),
          .threshold = {detector.output.thorough_min_score / 2, detector.output.thorough_min_score / 2},
          .own = all,
          .whole = all};
}

}  // namespace facemill::face
