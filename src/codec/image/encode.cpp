#include "codec/image/encode.h"

#include <fmt/format.h>

#include <algorithm>

#include "codec/image/convert.h"
#include "codec/image/exif.h"
#include "codec/image/formats/codecs.h"
#include "codec/image/profiles.h"
#include "core/cure.h"
#include "core/error.h"

namespace facemill::image {
namespace {

void check_encodable(Format format, const Pixels& pixels) {
  const int longest = std::max(pixels.size.width, pixels.size.height);
  // The lengths inside PNG, TIFF and BMP files have 31 or 32 bits.
  constexpr std::size_t most_bytes = 2'100'000'000;
  if (longest > codec_of(format).writer.longest_side || pixels.bytes() + pixels.size.height > most_bytes) {
    throw InputError("too_large", fmt::format("{} cannot hold a picture of {}x{} pixels", name_of(format),
                                              pixels.size.width, pixels.size.height));
  }
}

/// Bisects the qualities below the one asked for, at which the file had `size` bytes.
Bytes encode_to_fit(const Pixels& pixels, const Metadata& metadata, const EncodeOptions& options,
                    std::size_t size) {
  const bool has_quality = codec_of(options.format).writer.has_quality;
  Bytes best;
  for (int fitting = 0, too_high = has_quality ? options.quality : 0; too_high - fitting > 1;) {
    const int quality = (fitting + too_high) / 2;
    Bytes file = codec_of(options.format)
                     .writer.encode(pixels, metadata, {options.format, quality, options.max_bytes});
    size = file.size();
    (size <= options.max_bytes ? fitting : too_high) = quality;
    if (size <= options.max_bytes) best = std::move(file);
  }
  if (!best.empty()) return best;
  throw InputError("max_bytes",
                   with_cure(fmt::format("as {} the picture needs {} bytes, more than the limit of {}",
                                         name_of(options.format), size, options.max_bytes),
                             has_quality ? Cure::shrink_to_fit : Cure::use_lossy_format));
}

}  // namespace

bool holds_alpha(Format format) { return codec_of(format).writer.nearest({4}).has_alpha(); }

Bytes encode(const Pixels& pixels, const Metadata& metadata, const EncodeOptions& options) {
  const Writer& writer = codec_of(options.format).writer;
  if (writer.encode == nullptr)
    throw UsageError(fmt::format("{} can be read but not written", name_of(options.format)));
  check_encodable(options.format, pixels);
  Image stored = converted({pixels}, writer.nearest(pixels.format));
  Metadata written = kept(metadata, options.keep);
  if (!writer.holds_profile ||
      channels_of_profile(written.profile) != stored.pixels.format.colour_channels()) {
    stored = in_srgb(stored, written.profile);
    written.profile.clear();
  }
  Bytes file = writer.encode(stored.pixels, written, options);
  if (options.max_bytes == 0 || file.size() <= options.max_bytes) return file;
  return encode_to_fit(stored.pixels, written, options, file.size());
}

}  // namespace facemill::image
