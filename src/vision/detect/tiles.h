// Plans a detector's inputs: the tiles of each level of a pyramid, at each quarter turn.
#pragma once

#include <vector>

#include "core/geometry.h"
#include "vision/face/face.h"
#include "vision/face/options.h"
#include "vision/models/manifest.h"

namespace facemill::face {

/// The score that a face needs, by the share of the picture that its box takes.
struct Threshold {
  float small = 0;
  float large = 0;
  float hint = 1;  ///< Weak detections are also gathered from this score, to say where to look again.

  float at(float share) const;
};

/// A tile is one input to the network. It also says which of the detections in it count.
struct Tile {
  Size size;
  Affine to_picture;
  int turns = 0;  ///< How many quarter turns clockwise the faces that it sees upright have.
  Threshold threshold;
  float min_size = 0;  ///< It is in the input's pixels. Smaller faces are left to a finer level.
  /// These are in the input's pixels too. A face counts if its centre is in `own` and its box is in `whole`;
  /// a neighbouring tile or a coarser level has a better view of the others.
  Box own;
  Box whole;
  /// In the picture's pixels. If it is set, a face that it cuts does not count.
  std::optional<Box> zone;
};

/// Returns all that the search asks for. A thorough one gets every turn at full size; see cascade.h for less.
std::vector<Tile> plan_tiles(Size picture, const models::Manifest& detector, const Search& search);

/// One look at a picture: at this scale and turn, and then at those coarser scales that larger faces need.
struct Sweep {
  float scale = 1;
  int turns = 0;
  std::optional<Box> zone;  ///< If it is set, only this part is searched, and only for small faces.
};

std::vector<Tile> plan_sweep(Size picture, const models::Manifest& detector, const Search& search,
                             const Sweep& sweep);

/// Returns upright tiles at a half, a quarter and so on. Shrinking melts the dots of a print, and the grain
/// of a dark photo.
std::vector<Tile> plan_softened(Size picture, const models::Manifest& detector, const Search& search);

/// Returns the input's pixels per pixel of the picture, in the finest upright tile.
float finest_scale(Size picture, const models::Manifest& detector, const Search& search);

/// Whether a search gives up small faces for speed, unasked.
inline bool is_shrunk(Size picture, const models::Manifest& detector, const Search& search) {
  return !search.thorough() && !search.min_face && finest_scale(picture, detector, search) <= 0.9F;
}

/// Returns one small tile round a face, turned by the steps that bring it upright. A full turn has `steps`.
Tile close_up_of(const Face& face, int steps, const Affine& to_picture, const models::Manifest& detector);

}  // namespace facemill::face
