#include "vision/detect/cascade.h"

#include <algorithm>
#include <numbers>

#include "core/boxes.h"
#include "vision/face/same_face.h"

namespace facemill::face {
namespace {

/// Halving a smaller picture saves next to nothing, and leaves few of its faces large enough to be found.
constexpr Index least_cascade_pixels = 250'000;
/// A turned finding's zone need only hold that face, since a crowd that lay so would have its turn repeated.
constexpr float turned_zone_margin = 24;

/// A normal search looks closer round a face under so many times the detector's smallest. The margin is in
/// those smallest faces too, and the closer look is so much finer.
constexpr float nearly_too_small = 1.35F;
constexpr float closer_margin = 8;
constexpr float closer_enlargement = 2.5F;

/// Adds a zone, and joins it with those that it overlaps.
void add_zone(std::vector<Box>& zones, Box zone) {
  const auto overlaps = [&](const Box& other) { return common_area(zone, other) > 0; };
  for (auto other = zones.begin(); (other = std::ranges::find_if(zones, overlaps)) != zones.end();) {
    zone = union_of(zone, *other);
    zones.erase(other);
  }
  zones.push_back(zone);
}

int quarter_turns_of(const Face& face) {
  return static_cast<int>(std::lround(eye_angle(face) / (std::numbers::pi_v<float> / 2)) + 4) % 4;
}

}  // namespace

bool Cascade::suits(Size picture, const models::Manifest& detector, const Search& search) {
  return picture.area() >= least_cascade_pixels && detector.input.multiple != 0 && !search.min_face &&
         !search.rotations;
}

std::vector<Tile> Cascade::first_tiles(Size picture, const models::Manifest& detector,
                                       const Search& search) const {
  std::vector<Tile> tiles = plan_softened(picture, detector, search);
  for (const int turns : {1, 2, 3}) {
    for (Tile tile : plan_sweep(picture, detector, search, {0.5F, turns})) {
      tile.threshold.hint = hint_score;
      tiles.push_back(tile);
    }
  }
  return tiles;
}

std::vector<Box> Cascade::zones_around(std::span<const Face> faces) const {
  std::vector<Box> zones;
  for (const Face& face : faces) {
    if (face.score >= zone_score && longer_side(face.box) < zone_size)
      add_zone(zones, grown(face.box, zone_margin));
  }
  return zones;
}

std::vector<Sweep> Cascade::turns_for(std::span<const Face> faces,
                                      std::span<const Detection> detections) const {
  std::array<bool, 4> has_face{};
  for (const Face& face : faces) has_face.at(quarter_turns_of(face)) |= face.score >= repeat_score;
  const bool has_none = std::ranges::count(has_face, true) == 0;

  std::vector<Sweep> sweeps;
  for (const int turns : {1, 2, 3}) {
    if (has_none || has_face.at(turns)) {
      sweeps.push_back({1, turns});
      continue;
    }
    // A small face that lies on its side among upright ones scores poorly at half size.
    std::vector<Box> zones;
    for (const Detection& found : detections) {
      const auto explains_it = [&](const Face& face) {
        return face.score >= repeat_score && is_same_face(face.box, found.box);
      };
      if (found.turns == turns && longer_side(found.box) < zone_size &&
          std::ranges::none_of(faces, explains_it))
        add_zone(zones, grown(found.box, turned_zone_margin));
    }
    for (const Box& zone : zones) sweeps.push_back({1, turns, zone});
  }
  return sweeps;
}

std::vector<Sweep> closer_sweeps(Size picture, const models::Manifest& detector, const Search& search,
                                 std::span<const Face> faces) {
  if (!is_shrunk(picture, detector, search) || detector.input.multiple == 0) return {};
  const float scale = finest_scale(picture, detector, search);
  const float smallest = detector.output.smallest_face / scale;
  std::vector<Box> zones;
  for (const Face& face : faces) {
    if (longer_side(face.box) < nearly_too_small * smallest)
      add_zone(zones, grown(face.box, closer_margin * smallest));
  }
  std::vector<Sweep> sweeps;
  for (const Box& zone : zones) {
    for (int turns = 0; turns < (search.rotations ? 4 : 1); ++turns)
      sweeps.push_back({std::min(1.F, closer_enlargement * scale), turns, zone});
  }
  return sweeps;
}

}  // namespace facemill::face
