// Spends a search's pixels where its first, cheap looks have found a reason to.
//
// A thorough search looks upright at full size, and at the three other turns at half size. It repeats a turn
// at full size where faces lie that way, and enlarges only the zones round small findings.
#pragma once

#include "core/boxes.h"
#include "vision/detect/merge.h"
#include "vision/detect/tiles.h"
#include "vision/face/scene.h"

namespace facemill::face {

/// tests/bench/fit_cascade.cpp fits these on half of a labelled folder, and checks them on the other half.
struct Cascade {
  /// A face of this score has its whole turn repeated. Without one, all turns are.
  float repeat_score = 0.6F;
  /// A small turned finding of this score at half size is looked at again, at full size.
  float hint_score = 0.1F;
  float zone_score = 0.3F;  ///< A finding needs this score for a zone,
  float zone_size = 64;     ///< and a longer side under this, in pixels.
  float zone_margin = 96;   ///< The zone reaches so far beyond it, for its neighbours in a crowd.

  /// Whether it is worth its rounds. Otherwise every turn is searched at full size.
  static bool suits(Size picture, const models::Manifest& detector, const Search& search);

  /// Returns the tiles beside the upright sweep at full size that make up the first look.
  std::vector<Tile> first_tiles(Size picture, const models::Manifest& detector, const Search& search) const;

  /// At half size, the neighbouring anchors of a small face give boxes that lie beside it, and would each
  /// pass for a face. Such a finding only says where to look at full size.
  bool is_only_a_hint(const Detection& at_half_size, const Scene& scene) const {
    return longer_side(at_half_size.box) * scene.from_source.scale() < zone_size;
  }

  // These two take what the first look has found, in the picture's coordinates.

  std::vector<Box> zones_around(std::span<const Face> faces) const;
  /// Returns the turned sweeps that are to follow.
  std::vector<Sweep> turns_for(std::span<const Face> faces, std::span<const Detection> detections) const;
};

/// Returns the sweeps that follow a normal search of a picture that had to be shrunk. They go round those of
/// its faces that were nearly too small to be found, where smaller ones are likely.
std::vector<Sweep> closer_sweeps(Size picture, const models::Manifest& detector, const Search& search,
                                 std::span<const Face> faces);

}  // namespace facemill::face
