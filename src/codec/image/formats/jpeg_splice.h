// Patching a camera's JPEG without unpacking its coefficients, which is several times slower.
#pragma once

#include <optional>

#include "codec/image/formats/libjpeg.h"
#include "core/pixels/jpeg.h"

namespace facemill::image {

/// The coded data of `source`, without restart markers, in which `mcus` are those of `packed`, in order. Both
/// readers have read just their headers, and `packed` has the source's subsampling and the standard's Huffman
/// codes. Nothing if the source is not one scan with those codes too, or anything in it is amiss.
std::optional<Bytes> splice_scan(JpegReader& source, JpegReader& packed, std::span<const int> mcus);

}  // namespace facemill::image
