#include "codec/image/series.h"

#include <fmt/format.h>

#include <cstring>
#include <sstream>

#include "codec/image/decode.h"
#include "codec/image/reading.h"

namespace facemill::image {
namespace {

constexpr std::size_t unknown_length = 0;

/// Whether the stream has so many bytes.
bool reaches(Lookahead& stream, std::size_t length) {
  if (length > max_file_bytes) throw InputError("too_large", fmt::format("over {} bytes", max_file_bytes));
  return stream.peek(length).size() >= length;
}

/// Where the pictures end that a camera has put behind a JPEG, by the index of CIPA's Multi-Picture Format.
/// The result counts from the start of `index`, which is a TIFF header.
std::size_t end_of_further_pictures(ByteView index) try {
  const auto number = [&](std::size_t at, int bytes) -> std::size_t {
    return has_text(index, 0, "MM") ? big_endian(index, at, bytes) : little_endian(index, at, bytes);
  };
  constexpr std::size_t list_tag = 0xb002;
  constexpr std::size_t entry_bytes = 16;
  std::size_t end = 0;
  const std::size_t tags = number(4, 4);
  for (std::size_t tag = tags + 2; tag < tags + 2 + 12 * number(tags, 2); tag += 12) {
    if (number(tag, 2) != list_tag) continue;
    const std::size_t list = number(tag + 8, 4);
    for (std::size_t entry = list + entry_bytes; entry < list + number(tag + 4, 4); entry += entry_bytes)
      end = std::max(end, number(entry + 8, 4) + number(entry + 4, 4));
  }
  return end;
} catch (const InputError&) {
  return 0;
}

std::size_t jpeg_length(Lookahead& stream) {
  constexpr std::uint8_t start_of_image = 0xd8;
  constexpr std::uint8_t end_of_image = 0xd9;
  constexpr std::uint8_t app2 = 0xe2;
  std::size_t promised = 0;
  for (std::size_t at = 2; reaches(stream, at + 2);) {
    const ByteView bytes = stream.peek(0);
    const std::uint8_t marker = bytes[at + 1];
    if (bytes[at] != 0xff) {
      at = std::min(text_of(bytes).find('\xff', at), bytes.size());
    } else if (marker == start_of_image) {
      return at;  // This one is cut short, which its reader will say.
    } else if (marker == end_of_image) {
      // An editor may have kept the index and dropped the pictures.
      const auto has_promised = [&] {
        return reaches(stream, promised) && has_text(stream.peek(0), promised - 2, "\xff\xd9");
      };
      return promised > at + 2 && has_promised() ? promised : at + 2;
    } else if (marker < 0xc0 || marker == 0xff || (marker & 0xf8U) == 0xd0) {
      ++at;  // These have no length: a stuffed byte, padding, or a restart.
    } else {
      if (!reaches(stream, at + 4)) break;
      const std::size_t end = at + 2 + big_endian(stream.peek(0), at + 2, 2);
      if (marker == app2 && reaches(stream, end) && end > at + 8 &&
          has_text(stream.peek(0), at + 4, {"MPF\0", 4}))
        promised = at + 8 + end_of_further_pictures(stream.peek(0).subspan(at + 8, end - at - 8));
      at = std::max(end, at + 2);
    }
  }
  return unknown_length;
}

std::size_t png_length(Lookahead& stream) {
  for (std::size_t at = 8; reaches(stream, at + 8);) {
    const bool is_last = has_text(stream.peek(0), at + 4, "IEND");
    at += 12 + std::size_t{big_endian(stream.peek(0), at, 4)};
    if (is_last) return at;
  }
  return unknown_length;
}

std::size_t pnm_length(Lookahead& stream) {
  const ByteView start = stream.peek(signature_bytes);
  std::istringstream header(std::string(text_of(start).substr(0, signature_bytes)));
  std::string kind;
  std::uint16_t width = 0;
  std::uint16_t height = 0;
  std::uint16_t white = 0;
  if (!(header >> kind >> width >> height >> white) || header.eof() || (kind != "P5" && kind != "P6"))
    return unknown_length;
  return static_cast<std::size_t>(header.tellg()) + 1 +
         std::size_t{width} * height * (kind == "P6" ? 3 : 1) * (white > 255 ? 2 : 1);
}

std::size_t length_of_picture(Lookahead& stream) {
  const ByteView start = stream.peek(signature_bytes);
  const std::optional<Format> format = format_of_content(start);
  if (format == Format::jpeg) return jpeg_length(stream);
  if (format == Format::png) return png_length(stream);
  if (format == Format::pnm) return pnm_length(stream);
  if (format == Format::bmp) return little_endian(start, 2, 4);
  return format == Format::webp ? 8 + std::size_t{little_endian(start, 4, 4)} : unknown_length;
}

/// Whether a whole second file of the first one's format starts somewhere in the bytes.
bool holds_another(ByteView bytes, Format format) {
  const std::string_view text = text_of(bytes);
  const std::string_view start = text.substr(0, 4);
  int tries = 16;  // A signature also turns up by chance, and in metadata.
  for (std::size_t at = text.find(start, 1); at != std::string_view::npos && tries > 0;
       at = text.find(start, at + 1)) {
    const ByteView rest = bytes.subspan(at);
    if (format_of_content(rest.first(std::min(rest.size(), signature_bytes))) != format) continue;
    try {
      return probe(rest, default_max_pixels).format == format;
    } catch (const InputError&) {
      --tries;
    }
  }
  return false;
}

}  // namespace

Bytes take_picture(Lookahead& stream) {
  const std::size_t length = length_of_picture(stream);
  if (length != unknown_length && reaches(stream, length)) return stream.take(length);
  Bytes rest = take_rest(stream);
  // Their decoders would read the first file, and say nothing of the others.
  for (const Format format : {Format::tiff, Format::gif, Format::jpeg2000}) {
    if (format_of_content(rest) == format && holds_another(rest, format))
      throw InputError(
          "unsupported",
          fmt::format("{} files cannot follow one another; send JPEGs or PNGs, or a tar", name_of(format)));
  }
  return rest;
}

Bytes take_rest(Lookahead& stream) {
  while (reaches(stream, stream.peek(0).size() + 1)) continue;
  return stream.take(stream.peek(0).size());
}

}  // namespace facemill::image
