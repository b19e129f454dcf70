#include "codec/image/convert.h"
#include "codec/image/formats/codecs.h"
#include "codec/image/formats/libjpeg.h"
#include "codec/image/profiles.h"
#include "codec/image/reading.h"

namespace facemill::image {

namespace {

Image decode_inks(ByteView file, const Info& info) {
  JpegReader reader(file);
  jpeg_start_decompress(reader.get());
  const Size size{static_cast<int>(reader->output_width), static_cast<int>(reader->output_height)};
  if (size != info.stored_size) throw_damaged("the JPEG's headers disagree");
  Image image = Image::allocate(size, {reader->output_components});
  reader.read_rows(image.pixels);

  // Adobe's programs store inks inverted, and all others follow them.
  return cmyk_to_srgb(image.pixels, Inks::inverted, probe_jpeg(file).metadata.profile);
}

/// Only decoding tells a file that lacks its end marker from one that lacks more.
void check_all_rows_are_there(ByteView file, const Info& info) {
  JpegReader reader(file);
  // Arithmetic coding reads on past the end without a word.
  if (info.stored_size.area() > default_max_pixels || reader->arith_code != FALSE) throw_truncated();
  reader->scale_denom = 8;
  jpeg_start_decompress(reader.get());
  const Size size{static_cast<int>(reader->output_width), static_cast<int>(reader->output_height)};
  reader.read_rows(Image::allocate(size, {reader->output_components}).pixels);
}

Info probe_and_choose(ByteView file) {
  Info info = probe_jpeg(file);
  if (info.has_inks) info.decoder = {"libjpeg", decode_inks};
  if (info.unclosed_length == 0) return info;
  // An unfinished download ends in zeros, which decode like any other bits.
  constexpr int many = 16;
  const ByteView kept = file.first(info.unclosed_length);
  const std::size_t zeros = kept.size() - (text_of(kept).find_last_not_of('\0') + 1);
  if (zeros >= many) info.unclosed_length -= zeros;
  check_all_rows_are_there(with_end_marker(file, info), info);
  info.decoder.decode = [](ByteView unclosed, const Info& known) {
    return (known.has_inks ? decode_inks : decode_with_opencv)(with_end_marker(unclosed, known), known);
  };
  return info;
}

Bytes encode_jpeg(const Pixels& pixels, const Metadata& metadata, const EncodeOptions& options) {
  JpegWriter writer;
  writer.expect(pixels);
  writer.set_quality(options.quality);
  writer->optimize_coding = options.max_bytes > 0 ? TRUE : FALSE;
  writer.set_density(metadata.dpi);
  jpeg_start_compress(writer.get(), TRUE);
  writer.write_metadata(metadata, 1);
  writer.write_rows(pixels);
  return writer.finish();
}

}  // namespace

bool can_decode_reduced(const Info& info) {
  return info.format == Format::jpeg && !info.has_inks && info.unclosed_length == 0;
}

Image decode_reduced(ByteView file, const Info& info, int reduction) {
  JpegReader reader(file);
  if (Size{static_cast<int>(reader->image_width), static_cast<int>(reader->image_height)} != info.stored_size)
    throw_damaged("the JPEG's headers disagree");
  reader->scale_denom = reduction;
  jpeg_start_decompress(reader.get());
  const Image stored =
      Image::allocate({static_cast<int>(reader->output_width), static_cast<int>(reader->output_height)},
                      {reader->output_components});
  reader.read_rows(stored.pixels);
  jpeg_finish_decompress(reader.get());
  return upright(stored, info.orientation);
}

Bytes with_end_marker(ByteView file, const Info& info) {
  Bytes closed(info.unclosed_length + 2, 0xff);
  std::copy_n(file.begin(), info.unclosed_length, closed.begin());
  closed.back() = 0xd9;
  return closed;
}

const Codec jpeg_codec{
    .format = Format::jpeg,
    .name = "JPEG",
    .extensions = "jpg jpeg jfif",
    .recognises = [](ByteView start) { return has_text(start, 0, "\xff\xd8\xff"); },
    .probe = probe_and_choose,
    .writer = {
        .encode = encode_jpeg, .nearest = opaque_8_bits, .longest_side = max_side, .has_quality = true}};

}  // namespace facemill::image
