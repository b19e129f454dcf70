// Between a video frame's samples and pictures. Samples on a card must be on the back end's own.
#pragma once

#include <span>
#include <vector>

#include "core/pixels/tone_map.h"
#include "core/pixels/yuv.h"
#include "engine/runtime/backend.h"

namespace facemill::picture {

struct StoredFrame {
  Samples samples;
  int orientation = 1;                     ///< EXIF's.
  Transfer transfer = Transfer::ordinary;  ///< The others are tone-mapped.
};

/// Upright RGB, in 16 bits if the samples have more than 8. The samples may be dropped on return.
std::vector<Picture> pictures_of(Backend& backend, std::span<const StoredFrame> frames);

/// Upright luma in 8 bits, shrunk by a whole factor so that no side is longer than `max_side`.
Image grey_of(Backend& backend, const StoredFrame& frame, int max_side);

/// A copy of a decoder's surface, on the card. It is complete once the back end has been waited for.
Samples unpacked(Backend& backend, const Samples& surface);

struct EditedFrame {
  Samples original;
  Picture picture;  ///< Upright, of any size. Without pixels, the original is wanted as it is.
  /// If it has pixels, a u8 mask of the picture's size: blocks in which it is 0 keep their exact samples.
  Picture changed;
  int orientation = 1;  ///< In which the result is to be stored.
};

/// On the host, in the originals' formats.
std::vector<Samples> samples_of(Backend& backend, std::span<const EditedFrame> frames);

}  // namespace facemill::picture
