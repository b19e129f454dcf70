#include <algorithm>

#include "codec/image/convert.h"
#include "codec/image/formats/codecs.h"
#include "codec/image/reading.h"

namespace facemill::image {

namespace {

constexpr std::string_view file_signature{
    "\0\0\0\x0c"
    "jP  \r\n\x87\n",
    12};
constexpr std::string_view codestream_signature = "\xff\x4f\xff\x51";
// In the codestream.
constexpr std::size_t components_offset = 40;
constexpr std::size_t precision_offset = 42;

/// The contents of the first box of this type. Throws `truncated` if there is none.
ByteView find_box(ByteView boxes, std::string_view type) {
  for (std::size_t at = 0;;) {
    std::size_t size = big_endian(boxes, at, 4);
    const std::size_t header = size == 1 ? 16 : 8;
    if (size == 1) size = big_endian(boxes, at + 12, 4);
    if (size == 0) size = boxes.size() - at;
    if (size < header) throw_damaged("the JPEG 2000 has a malformed box");
    if (has_text(boxes, at + 4, type)) return slice(boxes, at + header, size - header);
    at += size;
  }
}

ByteView codestream_of(ByteView file) {
  return has_text(file, 0, codestream_signature) ? file : find_box(file, "jp2c");
}

int bits_of(ByteView codestream) { return static_cast<int>(big_endian(codestream, precision_offset, 1)) + 1; }

Image decode_jpeg2000(ByteView file, const Info& info) {
  Image image = decode_with_opencv(file, info);
  stretch_range(image.pixels, (1 << bits_of(codestream_of(file))) - 1);
  return image;
}

Info probe_jpeg2000(ByteView file) {
  const ByteView stream = codestream_of(file);
  const std::uint32_t components = big_endian(stream, components_offset, 2);
  const int bits = bits_of(stream);
  if (text_of(stream).rfind("\xff\xd9") == std::string_view::npos) throw_truncated();
  if (components == 2 || components > 4 || components == 0 || bits < 8 || bits > 16) {
    throw_unsupported("JPEG 2000 that is not grey, RGB or RGBA of 8 to 16 unsigned bits");
  }
  const auto side = [&](std::size_t at) {
    return static_cast<int>(
        std::min<std::uint32_t>(big_endian(stream, at, 4) - big_endian(stream, at + 8, 4), INT32_MAX));
  };
  Info info{.decoder = {"opencv", decode_jpeg2000},
            .stored_size = {side(8), side(12)},
            .pixel_format = {static_cast<int>(components), bits > 8 ? DataType::u16 : DataType::u8}};
  if (stream.data() == file.data()) return info;
  const ByteView colours = find_box(find_box(file, "jp2h"), "colr");
  // Method 1 names a space; the others carry a profile.
  if (slice(colours, 0, 3)[0] != 1) info.metadata.profile.assign(colours.begin() + 3, colours.end());
  return info;
}

}  // namespace

const Codec jpeg2000_codec{.format = Format::jpeg2000,
                           .name = "JPEG 2000",
                           .extensions = "jp2 j2k",
                           .recognises =
                               [](ByteView start) {
                                 return has_text(start, 0, file_signature) ||
                                        has_text(start, 0, codestream_signature);
                               },
                           .probe = probe_jpeg2000,
                           .written_as = Format::jpeg};

}  // namespace facemill::image
