// Lines from any source of bytes.
#pragma once

#include <functional>

#include "core/system/file.h"

namespace facemill {

/// Fills the start of a buffer and says how much; 0 is the end.
using ByteSource = std::function<std::size_t(std::span<std::uint8_t>)>;

/// The rest of a regular file from `offset`. The file must outlive it.
ByteSource bytes_from(const File& file, std::uint64_t offset = 0);

class LineReader {
 public:
  /// Of a line over `max_length`, only so much is kept that it is still too long.
  explicit LineReader(ByteSource source, char terminator = '\n',
                      std::size_t max_length = std::string::npos - 1);

  /// The next line, with its terminator unless the input ended first. Empty at the end. Reads no further than
  /// it must, so it never waits for the line after.
  std::string next();

 private:
  ByteSource source_;
  char terminator_;
  std::size_t max_length_;
  Bytes buffer_;
  std::string_view unread_;
  bool ended_ = false;
};

}  // namespace facemill
