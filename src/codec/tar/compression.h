// The compression round a tar.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "core/system/file.h"

struct archive;

namespace facemill::pipeline {

enum class Compression : std::uint8_t { none, gzip, zstd };

/// Of a path that ends in .tar, .tar.gz, .tgz or .tar.zst. Any other has nothing.
std::optional<Compression> compression_of_tar(std::string_view path);
inline bool is_named_like_a_tar(std::string_view path) { return compression_of_tar(path).has_value(); }
std::string_view without_tar_extension(std::string_view path);

Compression compression_of_content(ByteView start);
inline bool is_compressed(const File& file) {
  return compression_of_content(file.read_range(0, 4)) != Compression::none;
}

using ByteSink = std::function<void(ByteView)>;

/// Gives the same bytes for the same input every time.
class Compressor {
 public:
  Compressor(Compression compression, ByteSink sink);
  Compressor(const Compressor&) = delete;
  Compressor& operator=(const Compressor&) = delete;
  /// Without `finish`, the stream is left cut short.
  ~Compressor();

  void write(ByteView bytes);
  void finish();

 private:
  void check(bool has_worked) const;

  ByteSink sink_;
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

/// Returns false if the file is damaged, after giving `sink` what lies before that.
bool decompress(const File& file, const ByteSink& sink);

}  // namespace facemill::pipeline
