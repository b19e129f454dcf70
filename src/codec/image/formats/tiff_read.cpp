#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "codec/image/convert.h"
#include "codec/image/exif.h"
#include "codec/image/formats/codecs.h"
#include "codec/image/profiles.h"
#include "codec/image/reading.h"
#include "codec/image/xmp.h"

namespace facemill::image {
namespace {

/// libtiff on memory, at one page.
class TiffFile {
 public:
  TiffFile(ByteView file, int page) : file_(file) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), note_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), note_warning, this);
    const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
    const auto close = [](thandle_t) { return 0; };
    const auto size = [](thandle_t self) -> toff_t { return static_cast<TiffFile*>(self)->file_.size(); };
    tiff_.reset(TIFFClientOpenExt("TIFF", "r", this, read, write, seek, close, size, nullptr, nullptr,
                                  options.get()));
    if (!tiff_ && read_past_end_) throw_truncated();
    check(tiff_ != nullptr);
    for (int passed = 0; passed < page; ++passed) {
      if (!next_page()) throw_damaged("the TIFF's pages cannot be followed");
    }
  }

  bool is_thumbnail() const {
    return (field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
  }

  /// Passes over thumbnails and masks.
  bool next_page() const {
    while (TIFFReadDirectory(get()) != 0) {
      if (!is_thumbnail()) return true;
    }
    return false;
  }

  /// Of those from this one on. One that is announced but cannot be read counts, so that its loss shows.
  int count_pages() const {
    int pages = 1;
    while (TIFFLastDirectory(get()) == 0 && pages <= max_frames) {
      if (TIFFReadDirectory(get()) == 0) return pages + 1;
      if (!is_thumbnail()) ++pages;
    }
    return pages;
  }

  TIFF* get() const { return tiff_.get(); }

  void check(bool succeeded) const {
    if (!succeeded || pixels_invented_) throw_damaged(message_.data());
  }

  /// `T` must be the type that libtiff gives this tag.
  template <class T = std::uint16_t>
  T field(std::uint32_t tag) const {
    T value{};
    TIFFGetFieldDefaulted(get(), tag, &value);
    return value;
  }

  template <class T, class Count>
  std::span<const T> list(std::uint32_t tag) const {
    Count count = 0;
    T* values = nullptr;
    TIFFGetField(get(), tag, &count, &values);
    return {values, count};
  }

 private:
  static tmsize_t read(thandle_t handle, void* out, tmsize_t wanted) {
    auto& self = *static_cast<TiffFile*>(handle);
    const ByteView rest = self.file_.subspan(std::min(self.position_, self.file_.size()));
    const tmsize_t count = std::min(wanted, std::ssize(rest));
    self.read_past_end_ |= count < wanted;
    std::copy_n(rest.begin(), count, static_cast<std::uint8_t*>(out));
    self.position_ += count;
    return count;
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    auto& self = *static_cast<TiffFile*>(handle);
    if (whence != SEEK_SET) offset += whence == SEEK_CUR ? self.position_ : self.file_.size();
    return self.position_ = offset;
  }

  [[gnu::format(printf, 4, 0)]] static int note_error(TIFF* /*tiff*/, void* handle, const char* /*module*/,
                                                      const char* format, va_list arguments) {
    auto& message = static_cast<TiffFile*>(handle)->message_;
    std::vsnprintf(message.data(), message.size(), format, arguments);
    return 1;  // Handled, so that it is not printed.
  }

  /// Warnings are about tags, but for libjpeg's, which mean that it has filled a gap with grey.
  [[gnu::format(printf, 4, 0)]] static int note_warning(TIFF* tiff, void* handle, const char* module,
                                                        const char* format, va_list arguments) {
    if (module == nullptr || std::string_view(module) != "JPEGLib") return 1;
    static_cast<TiffFile*>(handle)->pixels_invented_ = true;
    return note_error(tiff, handle, module, format, arguments);
  }

  ByteView file_;
  std::size_t position_ = 0;
  bool read_past_end_ = false;
  bool pixels_invented_ = false;
  std::array<char, 200> message_{"the TIFF cannot be decoded"};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

struct Layout {
  int photometric = 0;
  int colours = 3;  ///< Samples a pixel before any alpha: 1, 3, or 4 for CMYK.
  bool has_alpha = false;
  bool premultiplied = false;
  /// The samples can be taken as they are. Otherwise libtiff converts them to 8-bit RGBA.
  bool direct = false;
  DataType type = DataType::u8;

  PixelFormat decoded_format() const { return {std::min(colours, 3) + (has_alpha ? 1 : 0), type}; }
};

Layout layout_of(const TiffFile& tiff) {
  Layout layout{.photometric = tiff.field(TIFFTAG_PHOTOMETRIC)};
  const bool is_grey = layout.photometric <= PHOTOMETRIC_MINISBLACK;
  const bool is_cmyk = layout.photometric == PHOTOMETRIC_SEPARATED;
  const int bits = tiff.field(TIFFTAG_BITSPERSAMPLE);
  const int samples = tiff.field(TIFFTAG_SAMPLESPERPIXEL);
  if (is_grey || is_cmyk) layout.colours = is_grey ? 1 : 4;
  if (tiff.field(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT)
    throw_unsupported("TIFF of signed or float samples");
  if (samples > 8) throw_unsupported("TIFF of " + std::to_string(samples) + " channels");

  const auto extras = tiff.list<std::uint16_t, std::uint16_t>(TIFFTAG_EXTRASAMPLES);
  layout.has_alpha =
      !is_cmyk && samples > layout.colours && !extras.empty() && extras[0] != EXTRASAMPLE_UNSPECIFIED;
  layout.direct = (is_grey || is_cmyk || layout.photometric == PHOTOMETRIC_RGB) &&
                  (bits == 8 || bits == 16) && samples >= layout.colours;
  layout.premultiplied = layout.has_alpha && (extras[0] == EXTRASAMPLE_ASSOCALPHA || !layout.direct);
  if (layout.direct && bits == 16) layout.type = DataType::u16;
  return layout;
}

Size size_of_tags(const TiffFile& tiff, std::uint32_t width_tag, std::uint32_t height_tag) {
  const auto side = [&](std::uint32_t tag) {
    return static_cast<int>(std::min<std::uint32_t>(tiff.field<std::uint32_t>(tag), INT32_MAX));
  };
  return {side(width_tag), side(height_tag)};
}

/// The size of a tile or strip.
Size piece_size(const TiffFile& tiff, Size picture) {
  if (TIFFIsTiled(tiff.get()) != 0) return size_of_tags(tiff, TIFFTAG_TILEWIDTH, TIFFTAG_TILELENGTH);
  const Size strip = size_of_tags(tiff, TIFFTAG_IMAGEWIDTH, TIFFTAG_ROWSPERSTRIP);
  return {strip.width, std::min(strip.height, picture.height)};
}

void check_pieces(const TiffFile& tiff, ByteView file, Size picture) {
  constexpr Index largest_usual_tile = Index{4096} * 4096;
  const Index area = piece_size(tiff, picture).area();
  if (area < 1 || area / 2 > std::max(picture.area(), largest_usual_tile))
    throw_damaged("the TIFF's tiles are absurd");
  TIFF* handle = tiff.get();
  const std::uint32_t count =
      TIFFIsTiled(handle) != 0 ? TIFFNumberOfTiles(handle) : TIFFNumberOfStrips(handle);
  for (std::uint32_t i = 0; i < count; ++i) {
    if (slice(file, TIFFGetStrileOffset(handle, i), TIFFGetStrileByteCount(handle, i)).empty())
      throw_truncated();
  }
}

/// Copies `count` channels of each pixel of `piece` that falls inside `out`, to those from `first_channel`.
void place(const Pixels& piece, int left, int top, const Pixels& out, int first_channel, int count) {
  const std::size_t sample = size_of(out.format.type);
  const std::size_t width = std::min(piece.size.width, out.size.width - left);
  for (int y = 0; y < std::min(piece.size.height, out.size.height - top); ++y) {
    const std::uint8_t* from = piece.row(0) + y * piece.row_bytes();
    std::uint8_t* to = out.row(0) + (out.index(left, top + y) + first_channel) * sample;
    if (piece.format == out.format) {
      std::memcpy(to, from, width * count * sample);
      continue;
    }
    for (std::size_t x = 0; x < width; ++x) {
      std::memcpy(to + x * out.format.bytes(), from + x * piece.format.bytes(), count * sample);
    }
  }
}

Image read_samples(const TiffFile& tiff, const Layout& layout, Size size) {
  const int channels = layout.colours + (layout.has_alpha ? 1 : 0);
  const bool planar = tiff.field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  Image image = Image::allocate(size, {channels, layout.type});
  const Image buffer = Image::allocate(piece_size(tiff, size),
                                       {planar ? 1 : tiff.field(TIFFTAG_SAMPLESPERPIXEL), layout.type});
  const Pixels& piece = buffer.pixels;
  const auto read_piece = TIFFIsTiled(tiff.get()) != 0 ? TIFFReadEncodedTile : TIFFReadEncodedStrip;

  std::uint32_t number = 0;
  for (int plane = 0; plane < (planar ? channels : 1); ++plane) {
    for (Index top = 0; top < size.height; top += piece.size.height) {
      for (Index left = 0; left < size.width; left += piece.size.width) {
        tiff.check(read_piece(tiff.get(), number++, piece.data, static_cast<tmsize_t>(piece.bytes())) > 0);
        place(piece, static_cast<int>(left), static_cast<int>(top), image.pixels, plane,
              planar ? 1 : channels);
      }
    }
  }
  return image;
}

void invert_grey(const Pixels& pixels) {
  for (int y = 0; y < pixels.size.height; ++y) {
    for (int x = 0; x < pixels.size.width; ++x)
      pixels.store(x, y, 0, pixels.format.full_scale() - pixels.load(x, y, 0));
  }
}

/// Palettes, YCbCr, Lab and fewer than 8 bits.
Image read_through_rgba(const TiffFile& tiff, const Info& info) {
  const Image rgba = Image::allocate(info.stored_size, {.channels = 4});
  // Asking for the file's own orientation leaves the rows as they are stored.
  tiff.check(TIFFReadRGBAImageOriented(tiff.get(), info.stored_size.width, info.stored_size.height,
                                       rgba.pixels.row<std::uint32_t>(0), info.orientation, 1) != 0);
  return converted(rgba, info.pixel_format);
}

Bytes profile_of(const TiffFile& tiff) {
  const ByteView profile = tiff.list<std::uint8_t, std::uint32_t>(TIFFTAG_ICCPROFILE);
  return {profile.begin(), profile.end()};
}

Image decode_tiff(ByteView file, const Info& info) {
  const TiffFile tiff(file, info.frame);
  const Layout layout = layout_of(tiff);
  Image image = layout.direct ? read_samples(tiff, layout, info.stored_size) : read_through_rgba(tiff, info);
  if (layout.direct && layout.colours == 4) return cmyk_to_srgb(image.pixels, Inks::direct, profile_of(tiff));
  if (layout.direct && layout.photometric == PHOTOMETRIC_MINISWHITE) invert_grey(image.pixels);
  if (layout.premultiplied) unpremultiply(image.pixels);
  return image;
}

/// OpenCV drops or multiplies alpha, takes inks without their profile, turns pictures twice or not at all,
/// and knows few depths. From memory it fails on uncompressed tiles.
bool suits_opencv(const TiffFile& tiff, const Layout& layout) {
  const int bits = tiff.field(TIFFTAG_BITSPERSAMPLE);
  const int samples = tiff.field(TIFFTAG_SAMPLESPERPIXEL);
  const bool interleaved = samples == 1 || tiff.field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG;
  const bool plain_16_bits =
      bits == 16 && layout.direct && interleaved && layout.photometric != PHOTOMETRIC_MINISWHITE;
  const bool raw_tiles = TIFFIsTiled(tiff.get()) != 0 && tiff.field(TIFFTAG_COMPRESSION) == COMPRESSION_NONE;
  return !raw_tiles && (bits == 1 || bits == 8 || plain_16_bits) && samples <= layout.colours &&
         layout.colours != 4 && tiff.field(TIFFTAG_ORIENTATION) == ORIENTATION_TOPLEFT;
}

bool is_tiff(ByteView start) {
  using namespace std::string_view_literals;
  constexpr std::array signatures{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv};
  return std::any_of(signatures.begin(), signatures.end(),
                     [&](auto text) { return has_text(start, 0, text); });
}

Info probe_page(ByteView file, int page) {
  const TiffFile tiff(file, page);
  if (tiff.is_thumbnail()) throw_unsupported("a TIFF that starts with a thumbnail");
  const Layout layout = layout_of(tiff);
  std::array<char, 1024> reason{};
  if (!layout.direct && TIFFRGBAImageOK(tiff.get(), reason.data()) == 0) throw_unsupported(reason.data());

  Info info{.stored_size = size_of_tags(tiff, TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH),
            .pixel_format = layout.decoded_format()};
  check_pieces(tiff, file, info.stored_size);
  if (page > 0 || !suits_opencv(tiff, layout)) info.decoder = {"libtiff", decode_tiff};
  info.metadata.profile = profile_of(tiff);
  if (const int unit = tiff.field(TIFFTAG_RESOLUTIONUNIT); unit != RESUNIT_NONE) {
    info.metadata.dpi =
        density_of(tiff.field<float>(TIFFTAG_XRESOLUTION), tiff.field<float>(TIFFTAG_YRESOLUTION),
                   unit == RESUNIT_CENTIMETER ? 2.54 : 1);
  }
  read_exif(file, info);
  read_xmp(tiff.list<std::uint8_t, std::uint32_t>(TIFFTAG_XMLPACKET), info);
  info.orientation = tiff.field(TIFFTAG_ORIENTATION);
  if (page == 0) info.frames = tiff.count_pages();
  return info;
}

}  // namespace

bool is_raw_tiff(ByteView file) try {
  const TiffFile tiff(file, 0);
  const auto has_sensor_data = [&] {
    constexpr int linear_raw = 34892;
    const int photometric = tiff.field(TIFFTAG_PHOTOMETRIC);
    return photometric == PHOTOMETRIC_CFA || photometric == linear_raw;
  };
  const bool is_of_a_camera = tiff.field<const char*>(TIFFTAG_MAKE) != nullptr;
  if (has_sensor_data() || tiff.field<const std::uint8_t*>(TIFFTAG_DNGVERSION) != nullptr) return true;
  if (!is_of_a_camera || tiff.is_thumbnail()) return is_of_a_camera;
  const auto listed = tiff.list<toff_t, std::uint16_t>(TIFFTAG_SUBIFD);
  // A camera may not mark its thumbnail, and libtiff cannot read the directories of some.
  return std::ranges::any_of(std::vector(listed.begin(), listed.end()), [&](toff_t offset) {
    return TIFFSetSubDirectory(tiff.get(), offset) == 0 || has_sensor_data();
  });
} catch (const InputError& error) {
  return error.code() != "truncated" && names_a_camera(file);
}

const Codec tiff_codec{.format = Format::tiff,
                       .name = "TIFF",
                       .extensions = "tif tiff",
                       .recognises = is_tiff,
                       .probe = [](ByteView file) { return probe_page(file, 0); },
                       .probe_page = probe_page,
                       .writer = {encode_tiff}};

}  // namespace facemill::image
