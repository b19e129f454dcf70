#include "codec/image/decode.h"

#include <fmt/format.h>

#include <array>

#include "codec/image/convert.h"
#include "codec/image/formats/codecs.h"
#include "codec/image/hdr.h"
#include "codec/image/profiles.h"
#include "codec/image/reading.h"
#include "core/cure.h"
#include "core/system/messages.h"

namespace facemill::image {
namespace {

void check_size(Size size, Index max_pixels) {
  if (size.width < 1 || size.height < 1) throw_damaged("it has no pixels");
  if (size.area() > max_pixels) {
    throw InputError("too_large",
                     with_cure(fmt::format("the picture has {}x{} pixels, more than the limit of {}",
                                           size.width, size.height, max_pixels),
                               Cure::allow_more_pixels));
  }
}

/// Keeps a profile only if it describes the decoded pixels, and nothing that trails it.
void tidy_profile(Bytes& profile, PixelFormat format) {
  const int channels = channels_of_profile(profile);
  const bool fits = channels == 1 || channels == format.colour_channels();
  profile.resize(fits ? big_endian(profile, 0, 4) : 0);
}

}  // namespace

Format require_image(ByteView start) {
  if (const std::optional<Format> format = format_of_content(start)) return *format;
  // gzip, xz, Zstandard, bzip2 and zip.
  for (const std::string_view magic : {"\x1f\x8b", "\3757zXZ", "\x28\xb5\x2f\xfd", "BZh", "PK\3\4"}) {
    if (has_text(start, 0, magic))
      throw InputError("not_an_image", "a compressed file; unpack it, unless it is a .tar.gz or .tar.zst");
  }
  throw InputError("not_an_image", fmt::format("not a {} picture", format_names()));
}

Info probe(ByteView file, Index max_pixels, int frame) {
  if (file.empty()) throw InputError("empty", "the file is empty");
  const StderrMute mute;
  const Format format = require_image(file);
  const Codec& codec = codec_of(format == Format::tiff && is_raw_tiff(file) ? Format::raw : format);
  Info info = codec.probe(file);
  if (const int frames = info.frames; frame > 0 && frames > 1) {
    if (frame >= frames)
      throw InputError("not_found", fmt::format("it has no frame {}, only 0 to {}", frame, frames - 1));
    if (frame >= max_frames)
      throw InputError("too_large", fmt::format("only a file's first {} frames are read", max_frames));
    if (codec.probe_page != nullptr) info = codec.probe_page(file, frame);
    info.frames = frames;
    info.frame = frame;
  }
  info.format = codec.format;
  check_size(info.stored_size, max_pixels);
  tidy_profile(info.metadata.profile, info.pixel_format);
  if (swaps_axes(info.orientation)) std::swap(info.metadata.dpi.x, info.metadata.dpi.y);
  return info;
}

Image decode(ByteView file, const Info& info) {
  const StderrMute mute;
  const Image stored = info.decoder.decode(file, info);
  tone_map(stored.pixels, info.transfer);
  return upright(stored, info.orientation);
}

}  // namespace facemill::image
