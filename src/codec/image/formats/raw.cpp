// The raw files of cameras.
#include <fmt/format.h>

#include <cstring>

#include "codec/image/convert.h"
#include "codec/image/exif.h"
#include "codec/image/formats/codecs.h"
#include "codec/image/libraw/module.h"
#include "codec/image/reading.h"
#include "codec/image/xmp.h"
#include "core/system/module.h"
#include "core/text.h"

namespace facemill::image {
namespace {

const LibRawModule& libraw() {
  static const auto& module = *static_cast<const LibRawModule*>(open_module("libraw"));
  return module;
}

/// Describes the camera's own JPEG, if that is whole and about as large as the photo.
std::optional<Info> probe_preview(const RawFile& raw) try {
  constexpr int least_percent = 90;
  if (!jpeg_codec.recognises(raw.preview)) return {};
  Info preview = probe_jpeg(raw.preview);
  const auto is_near = [](Index side, Index full) { return 100 * side >= least_percent * full; };
  if (!is_near(preview.stored_size.width, raw.size.width) ||
      !is_near(preview.stored_size.height, raw.size.height))
    return {};
  return preview;
} catch (const InputError&) {
  return {};
}

Image decode_preview(ByteView file, const Info& /*info*/) {
  const RawFile raw = libraw().describe(file);
  const Info preview = probe_jpeg(raw.preview);
  return preview.decoder.decode(raw.preview, preview);
}

Image develop_raw(ByteView file, const Info& info) {
  const Image image = libraw().develop(file);
  if (!image.owner) throw_damaged("LibRaw cannot read all of its samples");
  if (image.pixels.size != info.stored_size) throw_damaged("its size is not the one that its header gives");
  // The samples are not aligned as jobs need them.
  const Image own = Image::allocate(image.pixels.size, image.pixels.format);
  std::memcpy(own.pixels.data, image.pixels.data, own.pixels.bytes());
  return converted(own, info.pixel_format);
}

Info probe_raw(ByteView file) {
  const RawFile raw = libraw().describe(file);
  const std::optional<Info> preview = raw.is_open ? probe_preview(raw) : std::nullopt;
  if (!preview && !raw.has_colours) {
    throw InputError(
        "unsupported",
        fmt::format("LibRaw does not know the raw files of {}, or this one is damaged; convert it to DNG",
                    raw.camera.empty() ? "this camera" : "the " + printable(raw.camera)));
  }
  Info info{.decoder = {"libraw", develop_raw}, .stored_size = raw.size, .pixel_format = {3}};
  if (preview) {
    info = {.decoder = {"libraw preview", decode_preview},
            .stored_size = preview->stored_size,
            .pixel_format = preview->pixel_format,
            .metadata = preview->metadata};
  }
  read_exif(file, info);
  read_xmp(raw.xmp, info);
  info.orientation = raw.orientation;
  return info;
}

/// Those that do not start as a plain TIFF does.
bool is_raw(ByteView start) {
  using namespace std::string_view_literals;
  constexpr std::array<std::pair<std::size_t, std::string_view>, 10> signatures{{{0, "II*\0\x10\0\0\0CR"sv},
                                                                                 {4, "ftypcrx "},
                                                                                 {6, "HEAPCCDR"},
                                                                                 {0, "FUJIFILMCCD-RAW"},
                                                                                 {0, "IIRO\x08\0"sv},
                                                                                 {0, "IIRS\x08\0"sv},
                                                                                 {0, "MMOR\0"sv},
                                                                                 {0, "IIU\0"sv},
                                                                                 {0, "\0MRM"sv},
                                                                                 {8, "IIIICwaR"}}};
  return std::ranges::any_of(signatures,
                             [&](const auto& mark) { return has_text(start, mark.first, mark.second); });
}

}  // namespace

bool names_a_camera(ByteView file) { return !libraw().describe(file).camera.empty(); }

const Codec raw_codec{
    .format = Format::raw,
    .name = "camera raw",
    .extensions =
        "dng 3fr arw cr2 cr3 crw dcr erf fff iiq kdc mef mos mrw nef nrw orf pef raf rw2 rwl sr2 srf srw",
    .recognises = is_raw,
    .probe = probe_raw,
    .written_as = Format::jpeg};

}  // namespace facemill::image
