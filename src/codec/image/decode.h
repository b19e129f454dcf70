// Reading image files that are in memory. Like all of this folder, it is thread-safe and prints nothing.
//
// A bad file throws InputError with one of the codes `empty`, `not_an_image`, `truncated`, `damaged`,
// `unsupported` or `too_large`. The message gives the cause; the caller knows the file's name, and adds it.
#pragma once

#include "codec/image/format.h"
#include "codec/image/metadata.h"
#include "core/pixels/image.h"
#include "core/pixels/jpeg_coding.h"
#include "core/pixels/tone_map.h"

namespace facemill::image {

constexpr Index default_max_pixels = 250'000'000;

constexpr std::size_t max_file_bytes = std::size_t{2} << 30U;

constexpr int max_frames = 10'000;

struct Info;

/// Gives the pixels as they are stored.
struct Decoder {
  std::string_view name;  ///< Of the library that does the work.
  Image (*decode)(ByteView file, const Info& info) = nullptr;
};

Image decode_with_opencv(ByteView file, const Info& info);

struct Info {
  Format format = Format::jpeg;
  /// A probe names another only for a file that OpenCV lacks or gets wrong.
  Decoder decoder{"opencv", decode_with_opencv};
  Size stored_size;
  /// What `decode` gives: u8 or u16, with 1 to 4 channels. Palettes and CMYK become RGB.
  PixelFormat pixel_format;
  /// How the stored pixels lie, as in EXIF: 1 is upright, and 5 to 8 swap width and height.
  int orientation = 1;
  /// The turn that the decoder makes by itself, as that of HEIC does. XMP's regions are of the picture before
  /// it.
  int built_in_orientation = 1;
  Metadata metadata;
  Bytes xmp;  ///< For reading face regions. It is never written to a picture.
  /// Of a JPEG that a back end can decode: baseline, one scan, 8-bit grey or YCbCr with ordinary
  /// subsampling, and with nothing odd in its markers, tables or restart intervals.
  std::optional<JpegScan> plain_jpeg;
  bool has_inks = false;  ///< A CMYK or YCCK JPEG.
  std::size_t unclosed_length =
      0;  ///< Of a JPEG that has all of its pixels but no end marker: where that belongs.
  Transfer transfer = Transfer::ordinary;  ///< Of the stored samples; `decode` tone-maps the others.
  int frames = 1;                          ///< Pages, or frames of an animation.
  int frame = 0;                           ///< The one that this describes.

  /// The size of the upright picture.
  Size size() const { return upright_size(stored_size, orientation); }
};

/// Reads a file's headers and checks that it is whole, without decoding or allocating any pixels.
/// `frame` is ignored if the file has only one.
Info probe(ByteView file, Index max_pixels = default_max_pixels, int frame = 0);

/// Throws `not_an_image` unless a file that starts so may be one.
Format require_image(ByteView start);

/// The upright picture, of `info.size()` and `info.pixel_format`, in the colours of
/// `info.metadata.profile`. `info` is what `probe` said of `file`.
Image decode(ByteView file, const Info& info);

/// Whether the file is a JPEG that `decode_reduced` takes.
bool can_decode_reduced(const Info& info);
/// The upright picture with its stored sides divided by 2 or 4 and rounded up. It is made straight from the
/// coefficients, in half the time that `decode` takes.
Image decode_reduced(ByteView file, const Info& info, int reduction);

/// For class masks: the numbers that a PNG with a palette, or a grey one of under 8 bits, stores, as one
/// upright u8 channel. Nothing for any other file.
std::optional<Image> decode_indices(ByteView file, const Info& info);

}  // namespace facemill::image
