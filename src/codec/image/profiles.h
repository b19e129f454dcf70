// What the codecs need of ICC profiles. Private to this folder; colour.h is the public side.
#pragma once

#include <array>

#include "core/bytes.h"
#include "core/pixels/image.h"

namespace facemill::image {

/// 1 for a grey profile, 3 for RGB and 4 for CMYK. 0 for any other, and for what is not a whole profile.
int channels_of_profile(ByteView profile);

/// A profile with sRGB's tone curve. `primaries` are red, green, blue and white, as CIE xy.
Bytes profile_of_primaries(const std::array<Point, 4>& primaries);

/// Whether full scale means all of an ink, or none.
enum class Inks : std::uint8_t { direct, inverted };

/// Converts four u8 or u16 inks through `profile`, or by plain subtraction if it is not a usable CMYK one.
Image cmyk_to_srgb(const Pixels& cmyk, Inks inks, ByteView profile);

/// `image` in sRGB, for a format that cannot hold its RGB or grey `profile`.
Image in_srgb(const Image& image, ByteView profile);

}  // namespace facemill::image
