#include "core/system/lines.h"

#include <algorithm>

namespace facemill {

ByteSource bytes_from(const File& file, std::uint64_t offset) {
  return [&file, offset](std::span<std::uint8_t> buffer) mutable {
    const std::size_t count = file.read_at(offset, buffer);
    offset += count;
    return count;
  };
}

LineReader::LineReader(ByteSource source, char terminator, std::size_t max_length)
    : source_(std::move(source)), terminator_(terminator), max_length_(max_length), buffer_(65'536) {}

std::string LineReader::next() {
  std::string line;
  while (!ended_) {
    const std::size_t end = unread_.find(terminator_);
    line += unread_.substr(0, std::min(end, max_length_ + 1 - line.size()));
    if (end != std::string_view::npos) {
      unread_.remove_prefix(end + 1);
      line += terminator_;
      break;
    }
    unread_ = text_of(buffer_).substr(0, source_(buffer_));
    ended_ = unread_.empty();
  }
  return line;
}

}  // namespace facemill
