#include "codec/image/formats/bare_jpeg.h"

#include <algorithm>

#include "codec/image/exif.h"
#include "codec/image/formats/libjpeg.h"
#include "codec/image/profiles.h"

namespace facemill::image {

bool suits_any_jpeg_encoder(const Pixels& pixels, ByteView profile) {
  return pixels.format.type == DataType::u8 && !pixels.format.has_alpha() &&
         std::max(pixels.size.width, pixels.size.height) <= max_side &&
         (profile.empty() || channels_of_profile(profile) == pixels.format.channels);
}

JpegCoding jpeg_coding(int quality) {
  JpegWriter writer;
  writer.expect({});
  writer.set_quality(quality);
  JpegCoding coding{{writer->comp_info[0].h_samp_factor, writer->comp_info[0].v_samp_factor}};
  auto& [steps, codes] = coding.tables;
  for (int component = 0; component < std::ssize(steps); ++component) {
    const JQUANT_TBL& table = *writer->quant_tbl_ptrs[writer->comp_info[component].quant_tbl_no];
    std::ranges::transform(zigzag_order(), steps[component].begin(),
                           [&](int place) { return static_cast<std::uint8_t>(table.quantval[place]); });
  }
  for (int i = 0; i < std::ssize(codes); ++i) {
    const JHUFF_TBL& table = writer.huffman_table(i);
    std::ranges::copy(std::span(table.bits).subspan(1), codes[i].counts.begin());
    std::ranges::copy(table.huffval, codes[i].symbols.begin());
  }
  return coding;
}

Bytes with_headers(const CodedScan& scan, int quality, const Metadata& metadata, Keep keep) {
  JpegWriter writer;
  writer.expect({.size = scan.frame.size, .format = {scan.frame.components}});
  writer.set_quality(quality);
  writer.set_density(metadata.dpi);
  return writer.write_around(scan, kept(metadata, keep), 1);
}

}  // namespace facemill::image
