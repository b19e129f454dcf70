#include <libdeflate.h>
#include <png.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <set>

#include "codec/image/convert.h"
#include "codec/image/exif.h"
#include "codec/image/formats/codecs.h"
#include "codec/image/hdr.h"
#include "codec/image/reading.h"
#include "codec/image/xmp.h"

namespace facemill::image {
namespace {

/// Empty if `stream` is damaged, or holds more than any real metadata does.
Bytes inflated(ByteView stream) {
  constexpr std::size_t max_bytes = 16U << 20U;
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  for (std::size_t room = 4096; room <= max_bytes; room *= 4) {
    Bytes data(room);
    std::size_t size = 0;
    const libdeflate_result result = libdeflate_zlib_decompress(decompressor.get(), stream.data(),
                                                                stream.size(), data.data(), room, &size);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) continue;
    data.resize(result == LIBDEFLATE_SUCCESS ? size : 0);
    return data;
  }
  return {};
}

void read_ihdr(ByteView body, Info& info) {
  if (body.size() != 13 || body[0] > 127 || body[4] > 127) throw_damaged("the PNG's header is malformed");
  info.stored_size = {static_cast<int>(big_endian(body, 0, 4)), static_cast<int>(big_endian(body, 4, 4))};
  info.pixel_format.type = body[8] == 16 ? DataType::u16 : DataType::u8;
  info.pixel_format.channels =
      ((body[9] & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1) + ((body[9] & PNG_COLOR_MASK_ALPHA) != 0 ? 1 : 0);
}

/// The name that starts a text or profile chunk.
std::string_view keyword_of(ByteView body) { return text_of(body).substr(0, text_of(body).find('\0')); }

/// What follows the keyword.
Bytes value_of(std::string_view type, ByteView body) {
  const bool compressed = type != "tEXt";
  const ByteView rest = body.subspan(std::min(body.size(), keyword_of(body).size() + (compressed ? 2 : 1)));
  return compressed ? inflated(rest) : Bytes(rest.begin(), rest.end());
}

/// ImageMagick keeps EXIF in a text chunk: an empty line, a name, a length, then lines of hexadecimal.
Bytes bytes_of_raw_profile(std::string_view text) {
  for (int line = 0; line < 3; ++line) text.remove_prefix(text.find('\n') + 1);
  Bytes bytes;
  while (text.size() >= 2) {
    std::uint8_t byte = 0;
    const bool is_pair = std::from_chars(text.data(), text.data() + 2, byte, 16).ptr == text.data() + 2;
    if (is_pair) bytes.push_back(byte);
    text.remove_prefix(is_pair ? 2 : 1);
  }
  return bytes;
}

void read_text(std::string_view type, ByteView body, Info& info) {
  const std::string_view keyword = keyword_of(body);
  if (keyword == "Raw profile type exif" || keyword == "Raw profile type APP1") {
    read_exif(bytes_of_raw_profile(text_of(value_of(type, body))), info);
  } else if (keyword == "Description") {
    offer_caption(info.metadata, text_of(value_of(type, body)));
  } else if (keyword == "Copyright" || keyword == "Author") {
    add_text(info.metadata.copyright, keyword == "Author" ? artist_tag : copyright_tag,
             text_of(value_of(type, body)));
  }
}

constexpr std::string_view xmp_start{"XML:com.adobe.xmp\0\0\0\0\0", 22};

class ChunkWalk {
 public:
  Info run(ByteView file) {
    if (text_of(slice(file, 12, 4)) != "IHDR") throw_damaged("the PNG does not start with its header");
    read_ihdr(slice(file, 16, big_endian(file, 8, 4)), info_);
    for (std::size_t at = 8;;) {
      const std::size_t length = big_endian(file, at, 4);
      const ByteView chunk = slice(file, at + 4, length + 8);  // With its type and checksum.
      const std::string_view type = text_of(chunk.first(4));
      if (type == "IEND") return std::move(info_);
      read_chunk(type, chunk.subspan(4, length));
      at += length + 12;
    }
  }

 private:
  void read_chunk(std::string_view type, ByteView body) {
    if (type == "tRNS" && !info_.pixel_format.has_alpha()) {
      ++info_.pixel_format.channels;
    } else if (type == "pHYs" && body.size() == 9 && body[8] == PNG_RESOLUTION_METER) {
      info_.metadata.dpi = density_of(big_endian(body, 0, 4), big_endian(body, 4, 4), 0.0254);
    } else if (type == "acTL" && body.size() == 8) {
      info_.frames = static_cast<int>(std::clamp<std::uint32_t>(big_endian(body, 0, 4), 1, INT32_MAX));
    } else if (type == "cICP" && body.size() == 4 && transfer_of(body[1]) != Transfer::ordinary &&
               is_first(type)) {
      is_first("iCCP");  // It overrules one.
      info_.transfer = transfer_of(body[1]);
      info_.metadata.profile = profile_of_primaries(body[0]);
    } else if (type == "iTXt" && has_text(body, 0, xmp_start) && is_first(type)) {
      read_xmp(body.subspan(xmp_start.size()), info_);
    } else if (type == "eXIf") {
      read_exif(body, info_);
    } else if (type == "iCCP" && is_first(type)) {
      info_.metadata.profile = value_of(type, body);
    } else if ((type == "tEXt" || type == "zTXt") && is_first(keyword_of(body))) {
      read_text(type, body, info_);
    }
  }

  /// Repeats are passed over, since each could inflate to megabytes.
  bool is_first(std::string_view name) { return seen_.insert(name).second; }

  Info info_;
  std::set<std::string_view> seen_;
};

/// libpng on memory. Errors unwind through its frames, which hold nothing that the destructor does not free.
class PngReader {
 public:
  explicit PngReader(ByteView file)
      : unread_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, fail, [](png_structp, const char*) {})),
        header_(png_create_info_struct(png_)) {
    if (header_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, this, read);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // Metadata is the probe's.
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &header_, nullptr); }

  void read_indices(const Pixels& pixels) {
    png_read_info(png_, header_);
    png_set_packing(png_);
    read_rows(pixels);
  }

  void read_colours(const Pixels& pixels) {
    png_read_info(png_, header_);
    png_set_expand(png_);
    if (std::endian::native == std::endian::little) png_set_swap(png_);
    // This acts only where libpng has ignored a malformed tRNS chunk.
    if (pixels.format.has_alpha()) png_set_add_alpha(png_, 0xffff, PNG_FILLER_AFTER);
    read_rows(pixels);
  }

 private:
  void read_rows(const Pixels& pixels) {
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, header_);
    if (png_get_rowbytes(png_, header_) != pixels.row_bytes()) throw_damaged("the PNG's headers disagree");
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < pixels.size.height; ++y)
        png_read_row(png_, pixels.row(0) + y * pixels.row_bytes(), nullptr);
    }
  }

  [[noreturn]] static void fail(png_structp /*png*/, const char* message) { throw_damaged(message); }

  static void read(png_structp png, png_bytep out, std::size_t count) {
    ByteView& unread = static_cast<PngReader*>(png_get_io_ptr(png))->unread_;
    std::copy_n(slice(unread, 0, count).data(), count, out);
    unread = unread.subspan(count);
  }

  ByteView unread_;
  png_structp png_;
  png_infop header_;
};

Image decode_keyed_grey(ByteView file, const Info& info) {
  Image image = Image::allocate(info.stored_size, info.pixel_format);
  PngReader(file).read_colours(image.pixels);
  return image;
}

constexpr std::size_t depth_offset = 24;  // The colour type follows it.

Info probe_png(ByteView file) {
  Info info = ChunkWalk().run(file);
  if (file[depth_offset + 1] == PNG_COLOR_TYPE_GRAY && info.pixel_format.has_alpha())
    info.decoder = {"libpng", decode_keyed_grey};
  return info;
}

}  // namespace

const Codec png_codec{.format = Format::png,
                      .name = "PNG",
                      .extensions = "png",
                      .recognises = [](ByteView start) { return has_text(start, 0, "\x89PNG\r\n\x1a\n"); },
                      .probe = probe_png,
                      .probe_page = [](ByteView /*file*/, int /*page*/) -> Info {
                        throw_unsupported("a later frame of an animated PNG");
                      },
                      .writer = {encode_png}};

std::optional<Image> decode_indices(ByteView file, const Info& info) {
  if (info.format != Format::png ||
      (file[depth_offset] >= 8 && file[depth_offset + 1] != PNG_COLOR_TYPE_PALETTE)) {
    return std::nullopt;
  }
  const Image image = Image::allocate(info.stored_size, {.channels = 1});
  PngReader(file).read_indices(image.pixels);
  return upright(image, info.orientation);
}

}  // namespace facemill::image
