// All that is particular to each file format. Private to src/codec/image.
#pragma once

#include <array>
#include <limits>

#include "codec/image/decode.h"
#include "codec/image/encode.h"

namespace facemill::image {

/// How a format with a writer is written.
struct Writer {
  /// Is given pixels and metadata that the format can hold.
  Bytes (*encode)(const Pixels& pixels, const Metadata& metadata, const EncodeOptions& options) = nullptr;
  /// The nearest to `wanted` that it can hold.
  PixelFormat (*nearest)(PixelFormat wanted) = [](PixelFormat wanted) { return wanted; };
  int longest_side = std::numeric_limits<int>::max();
  bool has_quality = false;
  bool holds_profile = true;
};

struct Codec {
  Format format;
  std::string_view name;
  std::string_view extensions;  ///< With spaces between them, the usual one first.
  /// Is given at least `signature_bytes`, or all of the file.
  bool (*recognises)(ByteView start);
  /// Gives the profile and density as they are stored; decode.cpp turns them upright.
  Info (*probe)(ByteView file);
  /// The same for a later page, where pages can differ. Null where only `Info::frame` does.
  Info (*probe_page)(ByteView file, int page) = nullptr;
  Format written_as = format;
  Writer writer;
};

/// Each is defined in the file of its name, and listed in format.cpp.
extern const Codec jpeg_codec, png_codec, webp_codec, tiff_codec, bmp_codec, gif_codec, heic_codec,
    avif_codec, jpeg2000_codec, jpeg_xl_codec, pnm_codec, raw_codec;

const Codec& codec_of(Format format);

// For the formats that take several files.
Info probe_jpeg(ByteView file);
/// Most cameras write their raw files as TIFFs, whose first picture is only a thumbnail.
bool is_raw_tiff(ByteView file);
/// Whether LibRaw finds the name of a camera in the file.
bool names_a_camera(ByteView file);
/// Requires `info.unclosed_length`.
Bytes with_end_marker(ByteView file, const Info& info);
Bytes encode_png(const Pixels& pixels, const Metadata& metadata, const EncodeOptions& options);
Bytes encode_tiff(const Pixels& pixels, const Metadata& metadata, const EncodeOptions& options);

inline PixelFormat opaque_8_bits(PixelFormat wanted) { return {wanted.colour_channels()}; }

}  // namespace facemill::image
