// JPEGs of every kind, as libjpeg writes them.
#pragma once

#include "codec/image/formats/libjpeg.h"
#include "pictures.h"

namespace facemill::image {

/// Part of a photograph, which repeats if need be. The default sides are no multiple of any MCU's.
inline Image photo(int channels = 3, Size size = {109, 75}) {
  static const Image whole = read(sample("astronaut.jpg"));
  const auto [width, height] = whole.pixels.size;
  Image part = Image::allocate(size, {channels});
  for (int y = 0; y < size.height; ++y) {
    const std::uint8_t* const from = whole.pixels.row((y + 70) % height);
    std::uint8_t* const to = part.pixels.row(y);
    for (Index x = 0; x < size.width; ++x)
      std::memcpy(to + x * channels, from + (x + 170) % width * 3, channels);
  }
  return part;
}

struct Recipe {
  Size sampling{2, 2};
  int orientation = 1;
  int restart_interval = 0;
  bool progressive = false;
  bool rgb = false;
  int quality = 90;
  bool fitted_codes = false;
};

inline Bytes jpeg_of(const Image& stored, const Recipe& recipe) {
  JpegWriter writer;
  writer.expect(stored.pixels);
  jpeg_set_defaults(writer.get());
  if (recipe.rgb) jpeg_set_colorspace(writer.get(), JCS_RGB);
  jpeg_set_quality(writer.get(), recipe.quality, TRUE);
  writer->comp_info[0].h_samp_factor = recipe.sampling.width;
  writer->comp_info[0].v_samp_factor = recipe.sampling.height;
  writer->restart_interval = recipe.restart_interval;
  writer->optimize_coding = recipe.fitted_codes ? TRUE : FALSE;
  if (recipe.progressive) jpeg_simple_progression(writer.get());
  jpeg_start_compress(writer.get(), TRUE);
  writer.write_metadata({}, recipe.orientation);
  writer.write_rows(stored.pixels);
  return writer.finish();
}

inline Bytes with_segment(Bytes file, std::size_t at, std::uint8_t marker, const std::string& body) {
  Bytes segment{0xff, marker, 0, static_cast<std::uint8_t>(body.size() + 2)};
  for (const std::uint8_t byte : bytes_of(body)) segment.push_back(byte);
  file.insert(file.begin() + static_cast<Index>(at), segment.begin(), segment.end());
  return file;
}

}  // namespace facemill::image
