#include <jxl/decode_cxx.h>

#include <algorithm>

#include "codec/image/exif.h"
#include "codec/image/formats/codecs.h"
#include "codec/image/formats/iso_boxes.h"
#include "codec/image/hdr.h"
#include "codec/image/reading.h"
#include "codec/image/xmp.h"

namespace facemill::image {

namespace {

constexpr std::string_view bare_signature = "\xff\x0a";
constexpr std::string_view boxed_signature{"\0\0\0\x0cJXL \r\n\x87\n", 12};

/// libjxl 0.9 dropped a parameter from the calls that ask about colours.
template <class Call, class... Results>
bool ask_colours(Call call, const JxlDecoder* decoder, Results... results) {
  if constexpr (std::is_invocable_v<Call, const JxlDecoder*, JxlColorProfileTarget, Results...>) {
    return call(decoder, JXL_COLOR_PROFILE_TARGET_DATA, results...) == JXL_DEC_SUCCESS;
  } else {
    return call(decoder, nullptr, JXL_COLOR_PROFILE_TARGET_DATA, results...) == JXL_DEC_SUCCESS;
  }
}

class JxlReader {
 public:
  JxlReader(ByteView file, int events) {
    if (!decoder_) throw std::bad_alloc();
    JxlDecoderSubscribeEvents(get(), events);
    JxlDecoderSetKeepOrientation(get(), JXL_TRUE);
    JxlDecoderSetUnpremultiplyAlpha(get(), JXL_TRUE);
    JxlDecoderSetInput(get(), file.data(), file.size());
  }

  JxlDecoder* get() const { return decoder_.get(); }

  JxlDecoderStatus next() const {
    const JxlDecoderStatus status = JxlDecoderProcessInput(get());
    if (status == JXL_DEC_NEED_MORE_INPUT) throw_truncated();
    check(status != JXL_DEC_ERROR);
    return status;
  }

  static void check(bool succeeded) {
    if (!succeeded) throw_damaged("the JPEG XL cannot be decoded");
  }

 private:
  JxlDecoderPtr decoder_ = JxlDecoderMake(nullptr);
};

Image decode_jxl(ByteView file, const Info& info) {
  const JxlReader reader(file, JXL_DEC_FULL_IMAGE);
  JxlDecoderSkipFrames(reader.get(), info.frame);
  Image image = Image::allocate(info.stored_size, info.pixel_format);
  const JxlPixelFormat format{static_cast<std::uint32_t>(info.pixel_format.channels),
                              info.pixel_format.type == DataType::u8 ? JXL_TYPE_UINT8 : JXL_TYPE_UINT16,
                              JXL_NATIVE_ENDIAN, 0};
  JxlReader::check(reader.next() == JXL_DEC_NEED_IMAGE_OUT_BUFFER &&
                   JxlDecoderSetImageOutBuffer(reader.get(), &format, image.pixels.data,
                                               image.pixels.bytes()) == JXL_DEC_SUCCESS &&
                   reader.next() == JXL_DEC_FULL_IMAGE);
  return image;
}

void read_jxl_colours(const JxlDecoder* decoder, Info& info) {
  JxlColorEncoding named{.white_point = JXL_WHITE_POINT_D65,
                         .primaries = JXL_PRIMARIES_SRGB,
                         .transfer_function = JXL_TRANSFER_FUNCTION_SRGB};
  if (ask_colours(JxlDecoderGetColorAsEncodedProfile, decoder, &named)) {
    info.transfer = transfer_of(named.transfer_function);
    if (info.transfer != Transfer::ordinary) {
      constexpr int display_p3 = 12;
      info.metadata.profile =
          profile_of_primaries(named.primaries == JXL_PRIMARIES_P3 ? display_p3 : int{named.primaries});
      return;
    }
    if (named.transfer_function == JXL_TRANSFER_FUNCTION_SRGB && named.primaries == JXL_PRIMARIES_SRGB)
      return;
  }
  std::size_t size = 0;
  if (!ask_colours(JxlDecoderGetICCProfileSize, decoder, &size)) return;
  info.metadata.profile.resize(size);
  JxlReader::check(ask_colours(JxlDecoderGetColorAsICCProfile, decoder, info.metadata.profile.data(), size));
}

Info probe_jxl(ByteView file) {
  const JxlReader reader(file, JXL_DEC_BASIC_INFO | JXL_DEC_COLOR_ENCODING | JXL_DEC_FRAME);
  JxlBasicInfo basics{.orientation = JXL_ORIENT_IDENTITY};
  JxlReader::check(reader.next() == JXL_DEC_BASIC_INFO &&
                   JxlDecoderGetBasicInfo(reader.get(), &basics) == JXL_DEC_SUCCESS);
  Info info{.decoder = {"libjxl", decode_jxl},
            .stored_size = {static_cast<int>(std::min(basics.xsize, 1U << 30U)),
                            static_cast<int>(std::min(basics.ysize, 1U << 30U))},
            .pixel_format = {static_cast<int>(basics.num_color_channels) + (basics.alpha_bits != 0 ? 1 : 0),
                             basics.bits_per_sample > 8 ? DataType::u16 : DataType::u8}};
  JxlReader::check(reader.next() == JXL_DEC_COLOR_ENCODING);
  read_jxl_colours(reader.get(), info);
  for (const IsoBox& box : has_text(file, 0, boxed_signature) ? boxes_in(file) : std::vector<IsoBox>()) {
    if (box.type == "Exif" && box.body.size() > 4) read_exif(box.body.subspan(4), info);
    if (box.type == "xml ") read_xmp(box.body, info);
  }
  info.orientation = basics.orientation;
  // Reading even a frame's header takes memory by its size.
  if (info.stored_size.area() > default_max_pixels) return info;
  int frames = 0;
  while (frames <= max_frames && reader.next() == JXL_DEC_FRAME) ++frames;
  info.frames = std::max(frames, 1);
  return info;
}

}  // namespace

const Codec jpeg_xl_codec{.format = Format::jpeg_xl,
                          .name = "JPEG XL",
                          .extensions = "jxl",
                          .recognises =
                              [](ByteView start) {
                                return has_text(start, 0, bare_signature) ||
                                       has_text(start, 0, boxed_signature);
                              },
                          .probe = probe_jxl,
                          .written_as = Format::jpeg};

}  // namespace facemill::image
