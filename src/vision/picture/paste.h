// Pasting edited crops back.
#pragma once

#include "vision/picture/crop.h"

namespace facemill::picture {

/// One crop's way back. Call the functions below in their order; the first and the last are needed.
struct Paste {
  Crop crop;  ///< How it was cut.
  Picture edited;
  Affine to_edited;   ///< From the crop's coordinates, as is `to_target`.
  float feather = 0;  ///< In the crop's pixels.
  Picture target;     ///< Changed in place.
  Affine to_target;
  Box subject;      ///< Of the target: what the crop is of.
  Picture changed;  ///< A mask that notes the target's pixels that are written, if it has any.

  Picture original;  ///< The crop, cut again.
  Picture mask;      ///< How much of the edit each of the crop's pixels takes.
  ops::Tint tint;

  /// For the crop's pixels.
  Layer edited_layer() const { return {edited, to_edited, ops::Filter::bicubic}; }
};

/// Sets `original`, and `mask` to the whole crop, feathered, less what another crop of the same target shows
/// and is nearer to that one's subject. Pastes of one target are neighbours.
void prepare(Backend& backend, std::span<Paste> pastes);

/// Sets `tint`, so that the edited crop has the original's brightness and colour under the mask.
void match_colours(Backend& backend, std::span<Paste> pastes);

/// Narrows each mask to a part of the crop, or to the rest. `parts` are masks like it; each part is taken or
/// left whole, and fades outwards over a quarter of the feather, but not into `features`, of which there may
/// be none.
void narrow(Backend& backend, std::span<Paste> pastes, std::span<const Picture> parts,
            std::span<const Picture> features, bool to_the_rest);
/// Narrows each mask to a mask for the crop's pixels, with the edges that that has.
void narrow(Backend& backend, std::span<Paste> pastes, std::span<const Layer> masks);

/// Where the edit is marked, the edited crop replaces the target. Where it is slight, only the difference is
/// added, so the detail that cutting lost stays, and an unedited crop changes nothing. Earlier ones lie on
/// top.
void paste_back(Backend& backend, std::span<const Paste> pastes);

}  // namespace facemill::picture
