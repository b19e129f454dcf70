// libjpeg-turbo's reader and writer, on memory, with exceptions for errors.
#pragma once

#include <cstdio>  // jpeglib.h uses FILE without including it.

#include <jpeglib.h>

#include "codec/image/metadata.h"
#include "core/pixels/jpeg_coding.h"
#include "core/pixels/pixels.h"

namespace facemill::image {

/// Whether the latest message, of this level, is a warning after which libjpeg makes pixels up.
bool invents_pixels(j_common_ptr state, int level);
bool ran_out_of_data(j_common_ptr state);
std::string message_of(j_common_ptr state);

/// Throws InputError on errors, and on those warnings after which libjpeg would invent pixels.
class JpegReader {
 public:
  /// Reads the header. `file` must outlive the reader.
  explicit JpegReader(ByteView file);
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&state_); }

  jpeg_decompress_struct* get() { return &state_; }
  jpeg_decompress_struct* operator->() { return &state_; }

  /// Comes after decompression starts.
  void read_rows(const Pixels& pixels);

 private:
  JpegReader();

  jpeg_error_mgr errors_{};
  jpeg_decompress_struct state_{};
};

class JpegWriter {
 public:
  JpegWriter();
  JpegWriter(const JpegWriter&) = delete;
  JpegWriter& operator=(const JpegWriter&) = delete;
  ~JpegWriter() { jpeg_destroy_compress(&state_); }

  jpeg_compress_struct* get() { return &state_; }
  jpeg_compress_struct* operator->() { return &state_; }

  /// By its place in `HuffmanTables`. Requires that parameters have been set.
  JHUFF_TBL& huffman_table(int place) {
    return *(place % 2 == 0 ? state_.dc_huff_tbl_ptrs : state_.ac_huff_tbl_ptrs)[place / 2];
  }

  /// Declares the size and channels of the grey or RGB u8 pixels that `write_rows` will be given.
  void expect(const Pixels& pixels);
  /// Comes after `expect`, and sets all that decides the scan.
  void set_quality(int quality);
  /// Comes before compression starts. Densities here are along the stored axes.
  void set_density(Density dpi);
  /// Comes right after compression starts.
  void write_metadata(const Metadata& metadata, int orientation);
  void write_rows(const Pixels& pixels);
  Bytes finish();
  /// Stands for all from the start of compression on, for a scan that was coded elsewhere with this writer's
  /// parameters.
  Bytes write_around(const CodedScan& scan, const Metadata& metadata, int orientation);

 private:
  static boolean grow(j_compress_ptr state);

  jpeg_error_mgr errors_{};
  jpeg_destination_mgr destination_{};
  jpeg_compress_struct state_{};
  Bytes file_;
  std::size_t likely_bytes_ = 0;  ///< If it is 0, the number of pixels gives a guess.
};

}  // namespace facemill::image
