// Netpbm's PBM, PGM and PPM.
#include <cctype>
#include <charconv>

#include "codec/image/convert.h"
#include "codec/image/formats/codecs.h"
#include "codec/image/reading.h"

namespace facemill::image {

namespace {

struct PnmHeader {
  Size size;
  int channels = 1;
  int white = 1;
  bool is_text = false;
};

/// Takes a number off the front of `text`, after any blanks and comments.
int take_number(std::string_view& text) {
  while (!text.empty() && (text[0] == '#' || std::isspace(static_cast<unsigned char>(text[0])) != 0)) {
    text.remove_prefix(text[0] == '#' ? std::min(text.find_first_of("\r\n"), text.size()) : 1);
  }
  if (text.empty()) throw_truncated();
  int number = 0;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
  if (number < 1) throw_damaged("the PNM's header is malformed");
  return number;
}

PnmHeader read_pnm_header(ByteView file) {
  const int kind = file[1] - '1';  // Bits, grey and colour as text, then the same as bytes.
  std::string_view rest = text_of(file).substr(2);
  PnmHeader header{.channels = kind % 3 == 2 ? 3 : 1, .is_text = kind < 3};
  header.size.width = take_number(rest);
  header.size.height = take_number(rest);
  header.white = kind % 3 == 0 ? 255 : take_number(rest);
  if (header.white > 65535) throw_damaged("the PNM's header is malformed");
  const Index row = kind == 3 ? ceil_div(header.size.width, 8)
                              : Index{header.size.width} * header.channels * (header.white > 255 ? 2 : 1);
  if (static_cast<double>(row) * header.size.height >=
      static_cast<double>(rest.size()) * (header.is_text ? 2 : 1))
    throw_truncated();
  return header;
}

Image decode_pnm(ByteView file, const Info& info) {
  const PnmHeader header = read_pnm_header(file);
  Image image = decode_with_opencv(file, info);
  // OpenCV scales only 8-bit text.
  if (!header.is_text || header.white > 255) stretch_range(image.pixels, header.white);
  return image;
}

Info probe_pnm(ByteView file) {
  const PnmHeader header = read_pnm_header(file);
  return {.decoder = {"opencv", decode_pnm},
          .stored_size = header.size,
          .pixel_format = {header.channels, header.white > 255 ? DataType::u16 : DataType::u8}};
}

/// A caption could start with "P1 ", so a number or a comment must follow.
bool is_pnm(ByteView start) {
  const std::size_t next = text_of(start).find_first_not_of(" \t\r\n", 2);
  return next > 2 && next < start.size() && start[0] == 'P' && start[1] >= '1' && start[1] <= '6' &&
         (start[next] == '#' || std::isdigit(start[next]) != 0);
}

}  // namespace

const Codec pnm_codec{.format = Format::pnm,
                      .name = "PNM",
                      .extensions = "pnm ppm pgm pbm",
                      .recognises = is_pnm,
                      .probe = probe_pnm,
                      .written_as = Format::png};

}  // namespace facemill::image
