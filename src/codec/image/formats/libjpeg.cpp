#include "codec/image/formats/libjpeg.h"

#include <algorithm>
#include <array>

#include "codec/image/exif.h"
#include "codec/image/reading.h"

// After jpeglib.h, whose configuration decides which messages there are.
#include <jerror.h>
#include "codec/image/xmp.h"

namespace facemill::image {
namespace {

/// Unwinds through libjpeg's frames, which hold nothing that jpeg_destroy does not free.
[[noreturn]] void throw_message(j_common_ptr state) {
  if (ran_out_of_data(state)) throw_truncated();
  if (state->err->msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  throw_damaged(message_of(state));
}

void judge_message(j_common_ptr state, int level) {
  if (invents_pixels(state, level)) throw_message(state);
}

jpeg_error_mgr* throwing(jpeg_error_mgr& errors) {
  jpeg_std_error(&errors);
  errors.error_exit = throw_message;
  errors.emit_message = judge_message;
  return &errors;
}

std::vector<JSAMPROW> rows_of(const Pixels& pixels) {
  std::vector<JSAMPROW> rows(pixels.size.height);
  for (int y = 0; y < pixels.size.height; ++y) rows[y] = pixels.row(y);
  return rows;
}

}  // namespace

bool invents_pixels(j_common_ptr state, int level) {
  // Cameras and editors that write sound pictures provoke these.
  constexpr std::array harmless{JWRN_EXTRANEOUS_DATA, JWRN_NOT_SEQUENTIAL, JWRN_JFIF_MAJOR, JWRN_ADOBE_XFORM,
                                JWRN_BOGUS_PROGRESSION};
  return level < 0 && std::count(harmless.begin(), harmless.end(), state->err->msg_code) == 0;
}

bool ran_out_of_data(j_common_ptr state) {
  return state->err->msg_code == JWRN_JPEG_EOF || state->err->msg_code == JWRN_HIT_MARKER;
}

std::string message_of(j_common_ptr state) {
  std::array<char, JMSG_LENGTH_MAX> text{};
  state->err->format_message(state, text.data());
  return text.data();
}

JpegReader::JpegReader() {
  state_.err = throwing(errors_);
  jpeg_create_decompress(&state_);
}

// Delegating makes the destructor run if the header is bad.
JpegReader::JpegReader(ByteView file) : JpegReader() {
  jpeg_mem_src(&state_, file.data(), file.size());
  jpeg_read_header(&state_, TRUE);
}

void JpegReader::read_rows(const Pixels& pixels) {
  std::vector<JSAMPROW> rows = rows_of(pixels);
  while (state_.output_scanline < rows.size()) {
    jpeg_read_scanlines(&state_, &rows[state_.output_scanline], rows.size() - state_.output_scanline);
  }
}

JpegWriter::JpegWriter() {
  state_.err = throwing(errors_);
  jpeg_create_compress(&state_);
  state_.client_data = this;
  destination_.init_destination = [](j_compress_ptr state) { grow(state); };
  destination_.empty_output_buffer = grow;
  destination_.term_destination = [](j_compress_ptr) {};
  state_.dest = &destination_;
}

boolean JpegWriter::grow(j_compress_ptr state) {
  constexpr std::size_t header_bytes = 4096;
  auto* const writer = static_cast<JpegWriter*>(state->client_data);
  Bytes& file = writer->file_;
  const std::size_t used = file.size();
  const std::size_t guess = std::size_t{state->image_width} * state->image_height / 2;
  file.resize(
      std::max(2 * used, header_bytes + (writer->likely_bytes_ != 0 ? writer->likely_bytes_ : guess)));
  state->dest->next_output_byte = file.data() + used;
  state->dest->free_in_buffer = file.size() - used;
  return TRUE;
}

void JpegWriter::expect(const Pixels& pixels) {
  state_.image_width = pixels.size.width;
  state_.image_height = pixels.size.height;
  state_.input_components = pixels.format.channels;
  state_.in_color_space = pixels.format.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
}

void JpegWriter::set_quality(int quality) {
  // Beyond the default quality, halved colour would be the largest loss left.
  constexpr int best_with_halved_colour = 95;
  jpeg_set_defaults(&state_);
  jpeg_set_quality(&state_, quality, TRUE);
  if (quality > best_with_halved_colour)
    state_.comp_info[0].h_samp_factor = state_.comp_info[0].v_samp_factor = 1;
}

void JpegWriter::set_density(Density dpi) {
  const auto whole = [&](double value) {
    return static_cast<UINT16>(dpi.known() ? std::clamp(std::lround(value), 1L, 65535L) : 1);
  };
  state_.density_unit = dpi.known() ? 1 : 0;
  state_.X_density = whole(dpi.x);
  state_.Y_density = whole(dpi.y);
}

void JpegWriter::write_metadata(const Metadata& metadata, int orientation) {
  const bool density_needs_exif = metadata.dpi.known() && state_.write_JFIF_header == FALSE;
  if (orientation != 1 || has_texts(metadata) || density_needs_exif) {
    Bytes segment = write_exif(metadata, orientation);
    segment.insert(segment.begin(), exif_prefix.begin(), exif_prefix.end());
    jpeg_write_marker(&state_, JPEG_APP0 + 1, segment.data(), segment.size());
  }
  if (Bytes segment = write_xmp(metadata); !segment.empty()) {
    segment.insert(segment.begin(), xmp_prefix.begin(), xmp_prefix.end());
    jpeg_write_marker(&state_, JPEG_APP0 + 1, segment.data(), segment.size());
  }
  if (!metadata.profile.empty())
    jpeg_write_icc_profile(&state_, metadata.profile.data(), metadata.profile.size());
}

void JpegWriter::write_rows(const Pixels& pixels) {
  std::vector<JSAMPROW> rows = rows_of(pixels);
  jpeg_write_scanlines(&state_, rows.data(), rows.size());
}

Bytes JpegWriter::finish() {
  jpeg_finish_compress(&state_);
  file_.resize(file_.size() - destination_.free_in_buffer);
  return std::move(file_);
}

Bytes JpegWriter::write_around(const CodedScan& scan, const Metadata& metadata, int orientation) {
  likely_bytes_ = scan.bytes.size();
  for (int i = 0; scan.fitted_codes && i < std::ssize(*scan.fitted_codes); ++i) {
    JHUFF_TBL& table = huffman_table(i);
    std::ranges::copy((*scan.fitted_codes)[i].counts, table.bits + 1);
    std::ranges::copy((*scan.fitted_codes)[i].symbols, table.huffval);
  }
  jpeg_start_compress(&state_, TRUE);
  write_metadata(metadata, orientation);
  jpeg_write_scanlines(&state_, nullptr, 0);  // This writes the remaining headers.
  file_.resize(file_.size() - destination_.free_in_buffer);
  file_.insert(file_.end(), scan.bytes.begin(), scan.bytes.end());
  file_.insert(file_.end(), {0xff, JPEG_EOI});
  return std::move(file_);
}

}  // namespace facemill::image
