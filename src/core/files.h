// Whole files, in and out.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace facemill {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

inline ByteView bytes_of(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}
inline std::string_view text_of(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Throws InputError, naming the file: `not_found`, `unreadable`, or `too_large` before any allocation.
Bytes read_file(const std::string& path, std::size_t max_bytes = std::numeric_limits<std::size_t>::max());

/// Creates or replaces `path`, and its folders, so that it appears whole or not at all. Throws FatalError.
void replace_file(const std::string& path, ByteView contents);

/// $XDG_CACHE_HOME/facemill, or ~/.cache/facemill. It need not exist.
std::string cache_folder();

}  // namespace facemill
