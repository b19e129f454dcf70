#include "codec/image/format.h"

#include <algorithm>

#include "codec/image/formats/codecs.h"
#include "core/paths.h"
#include "core/text.h"

namespace facemill::image {

namespace {

// Some raw files start as TIFFs do, so they are asked for first.
constexpr std::array codecs{&jpeg_codec, &png_codec,      &raw_codec,     &webp_codec,
                            &tiff_codec, &bmp_codec,      &gif_codec,     &heic_codec,
                            &avif_codec, &jpeg2000_codec, &jpeg_xl_codec, &pnm_codec};

template <class Wanted>
std::optional<Format> find_format(const Wanted& wanted) {
  const auto* found =
      std::find_if(codecs.begin(), codecs.end(), [&](const Codec* codec) { return wanted(*codec); });
  return found != codecs.end() ? std::optional((*found)->format) : std::nullopt;
}

}  // namespace

const Codec& codec_of(Format format) {
  return **std::find_if(codecs.begin(), codecs.end(),
                        [&](const Codec* codec) { return codec->format == format; });
}

std::optional<Format> format_of_content(ByteView start) {
  return find_format([&](const Codec& codec) { return codec.recognises(start); });
}

std::optional<Format> format_of_extension(std::string_view extension) {
  if (extension.empty()) return {};
  const std::string lower = lower_case(extension);
  return find_format([&](const Codec& codec) {
    const std::string_view all = codec.extensions;
    return all.find(lower) != std::string_view::npos && std::ranges::count(split(all, ' '), lower) != 0;
  });
}

std::string_view extension_of(Format format) { return split(codec_of(format).extensions, ' ').front(); }

std::string_view name_of(Format format) { return codec_of(format).name; }

std::string format_names() {
  std::string names;
  for (const Codec* codec : codecs)
    names.append(names.empty() ? "" : codec == codecs.back() ? " or " : ", ").append(codec->name);
  return names;
}

std::string_view stem_of(std::string_view path) {
  return is_named_like_a_raw_file(path) ? path : without_extension(path);
}

Format written_as(Format format) { return codec_of(format).written_as; }

}  // namespace facemill::image
