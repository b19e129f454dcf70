// JPEGs whose scan a back end codes. With these, the file is the one that `encode` writes.
#pragma once

#include "codec/image/metadata.h"
#include "core/pixels/jpeg_coding.h"
#include "core/pixels/pixels.h"

namespace facemill::image {

/// Whether these pixels, in that profile or none, go into a JPEG just as they are. Does not read them.
bool suits_any_jpeg_encoder(const Pixels& pixels, ByteView profile);

JpegCoding jpeg_coding(int quality);

/// `scan` was made with `jpeg_coding(quality)`.
Bytes with_headers(const CodedScan& scan, int quality, const Metadata& metadata, Keep keep);

}  // namespace facemill::image
