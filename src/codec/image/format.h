// File formats, told by content or by name.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/bytes.h"
#include "core/paths.h"

namespace facemill::image {

enum class Format : std::uint8_t { jpeg, png, webp, tiff, bmp, gif, heic, avif, jpeg2000, jpeg_xl, pnm, raw };

/// How much of a file's start `format_of_content` needs.
constexpr std::size_t signature_bytes = 64;

std::optional<Format> format_of_content(ByteView start);
/// `extension` has no dot, and any case: "jpg", "JPEG", "tif".
std::optional<Format> format_of_extension(std::string_view extension);

inline bool is_named_like_a_raw_file(std::string_view path) {
  return format_of_extension(facemill::extension_of(path)) == Format::raw;
}
/// What outputs are named after. A raw file keeps its extension, so that it does not clash with its JPEG
/// twin.
std::string_view stem_of(std::string_view path);

/// The usual extension, without a dot: "jpg".
std::string_view extension_of(Format format);
/// For messages: "JPEG".
std::string_view name_of(Format format);

/// "JPEG, PNG, ... or PNM"
std::string format_names();

/// What a picture read as `format` is written as: itself, unless we have no writer for that.
Format written_as(Format format);

}  // namespace facemill::image
