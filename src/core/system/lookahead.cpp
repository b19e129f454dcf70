#include "core/system/lookahead.h"

#include <algorithm>
#include <utility>

namespace facemill {

ByteView Lookahead::peek(std::size_t count) {
  constexpr std::size_t piece = std::size_t{256} << 10U;
  while (end_ - start_ < count) {
    if (start_ != 0) std::copy(held_.data() + start_, held_.data() + end_, held_.data());
    end_ -= std::exchange(start_, 0);
    if (held_.size() < end_ + piece) held_.resize(end_ + piece);
    const std::size_t more = source_(std::span(held_).subspan(end_, piece));
    if (more == 0) break;
    end_ += more;
  }
  return ByteView(held_).subspan(start_, end_ - start_);
}

Bytes Lookahead::take(std::size_t count) {
  const std::uint8_t* const first = held_.data() + std::exchange(start_, start_ + count);
  return {first, first + count};
}

std::size_t Lookahead::read(std::span<std::uint8_t> buffer) {
  if (start_ == end_) return source_(buffer);
  const std::size_t count = std::min(buffer.size(), end_ - start_);
  std::copy_n(held_.data() + std::exchange(start_, start_ + count), count, buffer.data());
  return count;
}

}  // namespace facemill
