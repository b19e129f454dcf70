#pragma once

#include "core/system/lines.h"

namespace facemill {

/// A source of bytes whose next ones can be looked at before they are taken.
class Lookahead {
 public:
  explicit Lookahead(ByteSource source) : source_(std::move(source)) {}

  /// Gives at least `count` bytes, unless the source ends first. They are valid until the next call.
  ByteView peek(std::size_t count);
  /// Requires that so many have been peeked at.
  Bytes take(std::size_t count);
  /// As a ByteSource does.
  std::size_t read(std::span<std::uint8_t> buffer);

 private:
  ByteSource source_;
  Bytes held_;
  std::size_t start_ = 0;  ///< What lies between these two has not been taken.
  std::size_t end_ = 0;
};

}  // namespace facemill
