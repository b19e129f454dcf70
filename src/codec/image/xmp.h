// XMP packets.
#pragma once

#include "codec/image/decode.h"
#include "codec/image/metadata.h"

namespace facemill::image {

/// What stands before a packet in a JPEG.
constexpr std::string_view xmp_prefix{"http://ns.adobe.com/xap/1.0/\0", 29};

/// Keeps the packet, and takes the caption, copyright and panorama from it. A malformed one gives none.
void read_xmp(ByteView packet, Info& info);

/// A packet with the caption and the panorama; empty if there is neither.
Bytes write_xmp(const Metadata& metadata);

/// For the same picture at another size.
Panorama scaled(Panorama panorama, float scale);

}  // namespace facemill::image
