// Rearranging u8 and u16 pixels in host memory. With nothing to do, each function returns the image given.
#pragma once

#include "core/pixels/image.h"

namespace facemill::image {

/// Turns pixels that are stored in an EXIF orientation upright.
Image upright(const Image& stored, int orientation);

/// Alpha that `format` lacks is flattened onto white, colour becomes luma, and depths are scaled.
Image converted(const Image& image, PixelFormat format);

/// Spreads samples that end at `white` over their type's range, in place.
void stretch_range(const Pixels& pixels, int white);

/// Divides colours by their alpha, in place.
void unpremultiply(const Pixels& pixels);

}  // namespace facemill::image
