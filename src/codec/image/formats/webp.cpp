#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include <cstring>

#include "codec/image/convert.h"
#include "codec/image/exif.h"
#include "codec/image/formats/codecs.h"
#include "codec/image/reading.h"
#include "codec/image/xmp.h"

namespace facemill::image {
namespace {

WebPData data_of(ByteView bytes) { return {bytes.data(), bytes.size()}; }

WebPBitstreamFeatures features_of(ByteView file) {
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(file.data(), file.size(), &features) != VP8_STATUS_OK) {
    throw_damaged("the WebP's header is malformed");
  }
  return features;
}

/// Empty if there is none. The chunks are walked here because libwebp hides those that a header flag omits.
ByteView find_chunk(ByteView riff, std::string_view type) {
  for (std::size_t at = 12; holds(riff, at, 8);) {
    const std::size_t length = little_endian(riff, at + 4, 4);
    if (has_text(riff, at, type) && holds(riff, at + 8, length)) return riff.subspan(at + 8, length);
    at += 8 + length + length % 2;
  }
  return {};
}

Image decode_frame(ByteView file, const Info& info) {
  const WebPData data = data_of(file);
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  std::uint8_t* canvas = nullptr;
  int time = 0;
  for (int frame = 0; frame <= info.frame; ++frame) {
    if (!decoder || WebPAnimDecoderGetNext(decoder.get(), &canvas, &time) == 0)
      throw_damaged("a frame of the WebP cannot be decoded");
  }
  Image rgba = Image::allocate(info.stored_size, {.channels = 4});
  std::memcpy(rgba.pixels.data, canvas, rgba.pixels.bytes());
  return converted(rgba, info.pixel_format);
}

int count_frames(ByteView riff) {
  const WebPData data = data_of(riff);
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> demuxer(WebPDemux(&data), WebPDemuxDelete);
  return std::max(1, static_cast<int>(WebPDemuxGetI(demuxer.get(), WEBP_FF_FRAME_COUNT)));
}

Bytes compress(const Pixels& pixels, int quality) {
  WebPConfig config;
  WebPPicture picture;
  if (WebPConfigInit(&config) == 0 || WebPPictureInit(&picture) == 0) throw FatalError("libwebp is too old");
  config.lossless = quality == 100 ? 1 : 0;
  if (config.lossless == 0) config.quality = static_cast<float>(quality);

  WebPMemoryWriter writer;
  WebPMemoryWriterInit(&writer);
  const std::unique_ptr<WebPMemoryWriter, decltype(&WebPMemoryWriterClear)> clear(&writer,
                                                                                  WebPMemoryWriterClear);
  picture.use_argb = config.lossless;
  picture.width = pixels.size.width;
  picture.height = pixels.size.height;
  picture.writer = WebPMemoryWrite;
  picture.custom_ptr = &writer;
  const auto import = pixels.format.has_alpha() ? WebPPictureImportRGBA : WebPPictureImportRGB;
  const bool done = import(&picture, pixels.row(0), static_cast<int>(pixels.row_bytes())) != 0 &&
                    WebPEncode(&config, &picture) != 0;
  WebPPictureFree(&picture);
  if (!done) throw InputError("too_large", "the picture is too large for WebP at this quality");
  return {writer.mem, writer.mem + writer.size};
}

Bytes with_metadata(const Bytes& plain, const Metadata& metadata) {
  const WebPData picture = data_of(plain);
  const std::unique_ptr<WebPMux, decltype(&WebPMuxDelete)> mux(WebPMuxCreate(&picture, 0), WebPMuxDelete);
  const auto check = [](WebPMuxError status) {
    if (status != WEBP_MUX_OK) throw std::bad_alloc();  // Nothing else can fail on what was just encoded.
  };
  const auto add = [&](const char* type, const Bytes& body) {
    const WebPData data = data_of(body);
    check(WebPMuxSetChunk(mux.get(), type, &data, 1));
  };
  if (!metadata.profile.empty()) add("ICCP", metadata.profile);
  if (metadata.dpi.known() || has_texts(metadata)) add("EXIF", write_exif(metadata));
  if (const Bytes packet = write_xmp(metadata); !packet.empty()) add("XMP ", packet);
  WebPData assembled{};
  check(WebPMuxAssemble(mux.get(), &assembled));
  const std::unique_ptr<WebPData, decltype(&WebPDataClear)> clear(&assembled, WebPDataClear);
  return {assembled.bytes, assembled.bytes + assembled.size};
}

Info probe_webp(ByteView file) {
  const ByteView riff = slice(file, 0, std::size_t{8} + little_endian(file, 4, 4));
  const WebPBitstreamFeatures features = features_of(riff);
  Info info{.stored_size = {features.width, features.height},
            .pixel_format = {features.has_alpha != 0 ? 4 : 3}};
  const ByteView profile = find_chunk(riff, "ICCP");
  info.metadata.profile.assign(profile.begin(), profile.end());
  read_exif(find_chunk(riff, "EXIF"), info);
  read_xmp(find_chunk(riff, "XMP "), info);
  if (features.has_animation != 0) info.frames = count_frames(riff);
  constexpr std::size_t least_for_opencv = 32;
  if (features.has_animation != 0 || file.size() < least_for_opencv) info.decoder = {"libwebp", decode_frame};
  return info;
}

Bytes encode_webp(const Pixels& pixels, const Metadata& metadata, const EncodeOptions& options) {
  return with_metadata(compress(pixels, options.quality), metadata);
}

}  // namespace

const Codec webp_codec{
    .format = Format::webp,
    .name = "WebP",
    .extensions = "webp",
    .recognises = [](ByteView start) { return has_text(start, 0, "RIFF") && has_text(start, 8, "WEBP"); },
    .probe = probe_webp,
    .writer = {.encode = encode_webp,
               .nearest = [](PixelFormat wanted) { return PixelFormat{wanted.has_alpha() ? 4 : 3}; },
               .longest_side = 16383,
               .has_quality = true}};

}  // namespace facemill::image
