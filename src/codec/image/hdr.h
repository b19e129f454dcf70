// HDR and wide-gamut pictures that name their colours by number.
#pragma once

#include "codec/image/decode.h"

namespace facemill::image {

/// By the numbers of ITU-T H.273, which HEIF, PNG and JPEG XL share.
Transfer transfer_of(int code);
/// A profile with sRGB's tone curve for Display P3 or BT.2020. Empty for other primaries.
Bytes profile_of_primaries(int code);

/// In place, as core/pixels/tone_map.h describes.
void tone_map(const Pixels& pixels, Transfer transfer);

}  // namespace facemill::image
