// HEIC and AVIF. Their container, not EXIF, says how the picture is turned, and libheif turns it.
#include <libheif/heif.h>

#include <algorithm>
#include <cstring>

#include "codec/image/convert.h"
#include "codec/image/exif.h"
#include "codec/image/formats/codecs.h"
#include "codec/image/formats/iso_boxes.h"
#include "codec/image/hdr.h"
#include "codec/image/reading.h"
#include "codec/image/xmp.h"

namespace facemill::image {
namespace {

template <class T, auto release>
using Owned = std::unique_ptr<T, decltype([](T* owned) { release(owned); })>;

void check(const heif_error& error) {
  if (error.code == heif_error_Ok) return;
  if (error.subcode == heif_suberror_End_of_data) throw_truncated();
  const std::string message(error.message, std::strcspn(error.message, "\n"));
  if (error.code == heif_error_Unsupported_feature || error.code == heif_error_Unsupported_filetype) {
    throw_unsupported(message);
  }
  throw_damaged(message);
}

/// libheif notices a cut only when it decodes.
void check_boxes_are_whole(ByteView file) {
  for (std::size_t at = 0;;) {
    std::size_t size = big_endian(file, at, 4);
    if (size == 1) size = std::size_t{big_endian(file, at + 8, 4)} << 32U | big_endian(file, at + 12, 4);
    if (size < 8) return;  // The box runs to the end of the file.
    const bool holds_pixels = has_text(slice(file, at, size), 4, "mdat");
    at += size;
    if (holds_pixels || at == file.size()) return;  // Phones append data of their own, in any form.
  }
}

class HeifReader {
 public:
  HeifReader(ByteView file, int page) : mended_(without_tone_mapped_twin(file)) {
    if (!mended_.empty()) file = mended_;
    static const heif_error started = heif_init(nullptr);
    check(started);
    context_.reset(heif_context_alloc());
    heif_context_set_max_decoding_threads(context_.get(), 0);  // The batch keeps every core busy.
    check(heif_context_read_from_memory_without_copy(context_.get(), file.data(), file.size(), nullptr));
    heif_image_handle* handle = nullptr;
    check(heif_context_get_image_handle(context_.get(), pages().at(page), &handle));
    handle_.reset(handle);
    // The coded picture has a size of its own, which must not get round --max-pixels. Tiles overhang.
    constexpr int overhang = 2048;
    const int side =
        std::max(heif_image_handle_get_ispe_width(handle), heif_image_handle_get_ispe_height(handle));
    heif_context_set_maximum_image_size_limit(context_.get(), std::min(side, 32768 - overhang) + overhang);
  }

  const heif_image_handle* handle() const { return handle_.get(); }

  /// The primary picture first.
  std::vector<heif_item_id> pages() const {
    std::vector<heif_item_id> ids(heif_context_get_number_of_top_level_images(context_.get()));
    heif_context_get_list_of_top_level_image_IDs(context_.get(), ids.data(), static_cast<int>(ids.size()));
    heif_item_id primary = 0;
    check(heif_context_get_primary_image_ID(context_.get(), &primary));
    std::erase(ids, primary);
    ids.insert(ids.begin(), primary);
    return ids;
  }

 private:
  Bytes mended_;
  Owned<heif_context, heif_context_free> context_;
  Owned<heif_image_handle, heif_image_handle_release> handle_;
};

/// Wide-gamut pictures often name their primaries instead of carrying a profile.
void read_colours(const heif_image_handle* handle, Info& info) {
  heif_color_profile_nclx* found = nullptr;
  const heif_error error = heif_image_handle_get_nclx_color_profile(handle, &found);
  // libheif 1.15 hands over a profile with some errors too.
  const Owned<heif_color_profile_nclx, heif_nclx_color_profile_free> named(found);
  if (error.code == heif_error_Ok) {
    info.transfer = transfer_of(named->transfer_characteristics);
    info.metadata.profile = profile_of_primaries(named->color_primaries);
  }
  Bytes profile(heif_image_handle_get_raw_color_profile_size(handle));
  if (profile.empty() || info.transfer != Transfer::ordinary) return;
  check(heif_image_handle_get_raw_color_profile(handle, profile.data()));
  info.metadata.profile = std::move(profile);
}

/// The first item of metadata of this type; empty if there is none.
Bytes item_of(const heif_image_handle* handle, const char* type) {
  heif_item_id id = 0;
  if (heif_image_handle_get_list_of_metadata_block_IDs(handle, type, &id, 1) == 0) return {};
  Bytes item(heif_image_handle_get_metadata_size(handle, id));
  return !item.empty() && heif_image_handle_get_metadata(handle, id, item.data()).code == heif_error_Ok
             ? item
             : Bytes();
}

void read_exif_item(const heif_image_handle* handle, Info& info) {
  const Bytes item = item_of(handle, "Exif");
  if (item.size() < 4) return;
  const std::size_t start = std::size_t{4} + big_endian(item, 0, 4);
  read_exif(ByteView(item).subspan(std::min(start, item.size())), info);
  // The standard turns a picture by its boxes. EXIF should say the same, and is believed if the sizes agree.
  const int tagged = std::exchange(info.orientation, 1);
  const Size coded{heif_image_handle_get_ispe_width(handle), heif_image_handle_get_ispe_height(handle)};
  if (upright_size(coded, tagged) == info.stored_size) info.built_in_orientation = tagged;
}

heif_chroma chroma_of(PixelFormat format) {
  if (format.type == DataType::u8) {
    return format.has_alpha() ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB;
  }
  return format.has_alpha() ? heif_chroma_interleaved_RRGGBBAA_LE : heif_chroma_interleaved_RRGGBB_LE;
}

/// libheif's first choice for AVIF, dav1d, prints on stderr when a file is damaged. Null lets it choose.
const char* quiet_decoder(Format format) {
  std::array<const heif_decoder_descriptor*, 8> decoders{};
  const int count = heif_get_decoder_descriptors(heif_compression_AV1, decoders.data(), decoders.size());
  for (int i = 0; i < count && format == Format::avif; ++i) {
    const char* name = heif_decoder_descriptor_get_id_name(decoders[i]);
    if (name != nullptr && std::string_view(name) == "aom") return name;
  }
  return nullptr;
}

Image decode_heif(ByteView file, const Info& info) {
  const HeifReader reader(file, info.frame);
  const Owned<heif_decoding_options, heif_decoding_options_free> options(heif_decoding_options_alloc());
  options->decoder_id = quiet_decoder(info.format);
  heif_image* result = nullptr;
  check(heif_decode_image(reader.handle(), &result, heif_colorspace_RGB, chroma_of(info.pixel_format),
                          options.get()));
  const Owned<heif_image, heif_image_release> decoded(result);
  constexpr heif_channel all = heif_channel_interleaved;
  int stride = 0;
  const std::uint8_t* plane = heif_image_get_plane_readonly(result, all, &stride);
  if (plane == nullptr ||
      Size{heif_image_get_width(result, all), heif_image_get_height(result, all)} != info.stored_size) {
    throw_damaged("its size is not the one that its header gives");
  }

  Image image = Image::allocate(info.stored_size, info.pixel_format);
  const Pixels& out = image.pixels;
  for (int y = 0; y < out.size.height; ++y) {
    std::memcpy(out.row(0) + y * out.row_bytes(), plane + Index{y} * stride, out.row_bytes());
  }
  if (out.format.type == DataType::u16)
    stretch_range(out, (1 << std::clamp(heif_image_get_bits_per_pixel_range(result, all), 1, 16)) - 1);
  if (out.format.has_alpha() && heif_image_handle_is_premultiplied_alpha(reader.handle()) != 0)
    unpremultiply(out);
  return image;
}

Info probe_heif_image(ByteView file, int page) {
  check_boxes_are_whole(file);
  const HeifReader reader(file, page);
  const heif_image_handle* handle = reader.handle();
  Info info{.decoder = {"libheif", decode_heif},
            .stored_size = {heif_image_handle_get_width(handle), heif_image_handle_get_height(handle)}};
  info.pixel_format.channels = heif_image_handle_has_alpha_channel(handle) != 0 ? 4 : 3;
  info.pixel_format.type =
      heif_image_handle_get_luma_bits_per_pixel(handle) > 8 ? DataType::u16 : DataType::u8;
  info.frames = static_cast<int>(reader.pages().size());
  read_colours(handle, info);
  read_exif_item(handle, info);
  read_xmp(item_of(handle, "mime"), info);
  return info;
}

Info probe_heif(ByteView file) { return probe_heif_image(file, 0); }

/// Videos share this container, and differ in the brands that the first box lists.
std::optional<Format> format_of_brands(ByteView start) {
  if (!has_text(start, 4, "ftyp")) return {};
  const std::size_t end = std::min<std::size_t>(big_endian(start, 0, 4), signature_bytes);
  std::optional<Format> format;
  for (std::size_t at = 8; at + 4 <= end; at += 4) {
    if (has_text(start, at, "avif") || has_text(start, at, "avis")) return Format::avif;
    if (has_text(start, at, "heic") || has_text(start, at, "heix") || has_text(start, at, "mif1")) {
      format = Format::heic;
    }
  }
  return format;
}

}  // namespace

const Codec heic_codec{.format = Format::heic,
                       .name = "HEIC",
                       .extensions = "heic heif hif",
                       .recognises = [](ByteView start) { return format_of_brands(start) == Format::heic; },
                       .probe = probe_heif,
                       .probe_page = probe_heif_image,
                       .written_as = Format::jpeg};

const Codec avif_codec{.format = Format::avif,
                       .name = "AVIF",
                       .extensions = "avif",
                       .recognises = [](ByteView start) { return format_of_brands(start) == Format::avif; },
                       .probe = probe_heif,
                       .probe_page = probe_heif_image,
                       .written_as = Format::jpeg};

}  // namespace facemill::image
