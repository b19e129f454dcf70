#include <algorithm>
#include <array>
#include <cmath>

#include "codec/image/exif.h"
#include "codec/image/formats/codecs.h"
#include "codec/image/reading.h"

namespace facemill::image {
namespace {

enum Compression : std::uint8_t { none, rle8, rle4, masked };
constexpr std::size_t header_start = 14;
constexpr std::size_t density_offset = 38;
constexpr std::size_t masks_offset = 54;
constexpr double metres_per_inch = 0.0254;

struct Header {
  std::size_t bytes = 0;  ///< Its own length, which tells its version.
  std::size_t pixels_offset = 0;
  Size size;
  bool top_down = false;
  std::uint32_t bits = 0;
  std::uint32_t compression = none;
  std::size_t palette_size = 0;
  std::array<std::uint32_t, 4> masks{};  ///< Red, green, blue and alpha, where pixels have masks.

  bool is_os2() const { return bytes == 12; }
  bool has_masks() const { return masks[0] != 0; }
  std::size_t row_bytes() const { return round_up(Index{size.width} * bits, 32) / 8; }
};

bool is_known_kind(const Header& header) {
  const std::uint32_t bits = header.bits;
  if (header.compression == rle8 || header.compression == rle4) return bits * header.compression == 8;
  if (header.compression == masked) return (bits == 16 || bits == 32) && header.has_masks();
  return header.compression == none && (bits == 1 || bits == 4 || (bits % 8 == 0 && bits >= 8 && bits <= 32));
}

Header read_header(ByteView file) {
  Header header{.bytes = little_endian(file, header_start, 4), .pixels_offset = little_endian(file, 10, 4)};
  const std::size_t side_bytes = header.is_os2() ? 2 : 4;
  const auto height = static_cast<int>(little_endian(file, 18 + side_bytes, side_bytes));
  header.top_down = height < 0;
  header.size = {static_cast<int>(little_endian(file, 18, side_bytes)),
                 std::abs(std::max(height, -INT32_MAX))};
  header.bits = little_endian(file, 20 + 2 * side_bytes, 2);
  if (!header.is_os2()) header.compression = little_endian(file, 30, 4);

  if (header.bits == 16) header.masks = {0x7c00, 0x03e0, 0x001f};
  for (std::size_t i = 0; i < (header.bytes >= 56 ? 4U : 3U) && header.compression == masked; ++i) {
    header.masks[i] = little_endian(file, masks_offset + 4 * i, 4);
  }
  if (!is_known_kind(header)) throw_unsupported("BMP of an unusual depth or compression");
  if (header.bits <= 8) {
    const std::size_t used = header.is_os2() ? 0 : little_endian(file, 46, 4);
    header.palette_size = used > 0 ? used : 1U << header.bits;
  }
  if (header.size.width < 1 || header.palette_size > 256) throw_damaged("the BMP's header is malformed");
  return header;
}

bool has_grey_palette(ByteView file, const Header& header) {
  const std::size_t step = header.is_os2() ? 3 : 4;
  const ByteView palette = slice(file, header_start + header.bytes, header.palette_size * step);
  for (std::size_t at = 0; at < palette.size(); at += step) {
    if (palette[at] != palette[at + 1] || palette[at] != palette[at + 2]) return false;
  }
  return !palette.empty();
}

/// Runs are pairs of a count and a value. A count of 0 is an escape: 0 ends a row, 1 ends the picture, 2
/// moves, and more gives that many pixels as they are.
void check_runs_are_whole(ByteView file, const Header& header) {
  for (std::size_t at = header.pixels_offset;; at += 2) {
    const ByteView pair = slice(file, at, 2);
    if (pair[0] != 0 || pair[1] == 0) continue;
    if (pair[1] == 1) return;
    at += pair[1] == 2 ? 2 : round_up(Index{pair[1]} * header.bits, 16) / 8;
  }
}

Bytes embedded_profile(ByteView file, const Header& header) {
  if (header.bytes < 124 || !has_text(file, 70, "DEBM")) return {};
  const ByteView profile =
      slice(file, header_start + little_endian(file, 126, 4), little_endian(file, 130, 4));
  return {profile.begin(), profile.end()};
}

Image unpack_masked(ByteView file, const Info& info) {
  const Header header = read_header(file);
  Image image = Image::allocate(info.stored_size, info.pixel_format);
  const Pixels& out = image.pixels;
  const std::size_t step = header.bits / 8;
  for (int y = 0; y < out.size.height; ++y) {
    const std::size_t row =
        header.pixels_offset + (header.top_down ? y : out.size.height - 1 - y) * header.row_bytes();
    for (int x = 0; x < out.size.width; ++x) {
      const std::uint32_t packed = little_endian(file, row + x * step, step);
      for (int c = 0; c < out.format.channels; ++c) {
        const std::uint32_t mask = header.masks[c];
        out.store(x, y, c, 255 * static_cast<float>(packed & mask) / static_cast<float>(std::max(mask, 1U)));
      }
    }
  }
  return image;
}

Info probe_bmp(ByteView file) {
  const Header header = read_header(file);
  const Size size = header.size;
  if (header.compression == rle8 || header.compression == rle4) {
    check_runs_are_whole(file, header);
  } else if (!holds(file, header.pixels_offset, header.row_bytes() * size.height)) {
    throw_truncated();
  }

  Info info{.stored_size = size, .pixel_format = {header.masks[3] != 0 ? 4 : 3}};
  if (header.has_masks()) info.decoder = {"facemill", unpack_masked};
  if (has_grey_palette(file, header)) info.pixel_format.channels = 1;
  if (!header.is_os2()) {
    info.metadata.dpi = density_of(little_endian(file, density_offset, 4),
                                   little_endian(file, density_offset + 4, 4), metres_per_inch);
  }
  info.metadata.profile = embedded_profile(file, header);
  return info;
}

Bytes encode_bmp(const Pixels& pixels, const Metadata& metadata, const EncodeOptions& /*options*/) {
  const int channels = pixels.format.channels;
  const Header header{
      .bytes = 40, .size = pixels.size, .bits = 8U * channels, .palette_size = channels == 1 ? 256U : 0U};
  const std::size_t start = header_start + header.bytes + 4 * header.palette_size;
  Bytes file(start + header.row_bytes() * pixels.size.height);
  const auto put = [&](std::size_t at, std::size_t value, std::size_t bytes = 4) {
    for (std::size_t i = 0; i < bytes; ++i) file[at + i] = static_cast<std::uint8_t>(value >> (8 * i));
  };
  put(0, 'B' | 'M' << 8, 2);
  put(2, file.size());
  put(10, start);
  put(header_start, header.bytes);
  put(18, pixels.size.width);
  put(22, pixels.size.height);
  put(26, 1, 2);  // Planes.
  put(28, header.bits, 2);
  put(density_offset, std::lround(metadata.dpi.x / metres_per_inch));
  put(density_offset + 4, std::lround(metadata.dpi.y / metres_per_inch));
  for (std::size_t grey = 0; grey < header.palette_size; ++grey)
    put(header_start + header.bytes + 4 * grey, grey * 0x010101);

  // Bottom row first, and blue first.
  for (int y = 0; y < pixels.size.height; ++y) {
    const std::uint8_t* in = pixels.row(pixels.size.height - 1 - y);
    std::uint8_t* out = &file[start + y * header.row_bytes()];
    for (int x = 0; x < pixels.size.width; ++x, in += channels)
      out = std::reverse_copy(in, in + channels, out);
  }
  return file;
}

/// Two letters prove little, so the size of the header after them must be a known one too.
bool is_bmp(ByteView start) {
  if (!has_text(start, 0, "BM") || !holds(start, 14, 4)) return false;
  const std::uint32_t size = little_endian(start, 14, 4);
  return size == 12 || size == 40 || size == 52 || size == 56 || size == 108 || size == 124;
}

}  // namespace

const Codec bmp_codec{.format = Format::bmp,
                      .name = "BMP",
                      .extensions = "bmp",
                      .recognises = is_bmp,
                      .probe = probe_bmp,
                      .writer = {.encode = encode_bmp, .nearest = opaque_8_bits, .holds_profile = false}};

}  // namespace facemill::image
