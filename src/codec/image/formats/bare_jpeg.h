// JPEGs that another encoder has compressed.
#pragma once

#include "codec/image/metadata.h"
#include "core/pixels/pixels.h"

namespace facemill::image {

/// Whether these pixels, in that profile or none, go into a JPEG just as they are. Does not read them.
bool suits_any_jpeg_encoder(const Pixels& pixels, ByteView profile);

/// The file with the headers that `encode` would have written.
Bytes with_metadata(ByteView bare, const Metadata& metadata, Keep keep);

}  // namespace facemill::image
