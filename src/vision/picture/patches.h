#pragma once

#include "core/pixels/jpeg.h"
#include "engine/runtime/backend.h"

namespace facemill::picture {

struct Patching {
  Picture edited;   ///< A JPEG's upright picture.
  Picture changed;  ///< One u8 channel of the same size, which is not 0 where the edit is.
  McuGrid grid;
};

/// Downloads just the MCUs that each edit touches.
std::vector<JpegPatch> cut_patches(Backend& backend, std::span<const Patching> patchings);

}  // namespace facemill::picture
