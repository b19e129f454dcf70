#pragma once

#include <cstdint>
#include <type_traits>

#include "core/pixels/image.h"

namespace facemill {

/// Elements in a back end's memory. Only jobs may read them, so it has no iterators and never passes for a
/// std::span. It owns nothing.
template <class T>
class Span {
 public:
  Span(T* data, std::size_t size) : data_(data), size_(size) {}
  /// A buffer's first elements.
  Span(const Buffer& buffer, std::size_t size) : Span(static_cast<T*>(buffer.get()), size) {}
  template <class From>
  requires std::is_same_v<const From, T> Span(Span<From> other) : Span(other.data(), other.size()) {}

  T* data() const { return data_; }
  std::size_t size() const { return size_; }

  auto bytes() const {
    using Byte = std::conditional_t<std::is_const_v<T>, const std::uint8_t, std::uint8_t>;
    return Span<Byte>(reinterpret_cast<Byte*>(data_), size_ * sizeof(T));
  }

 private:
  T* data_;
  std::size_t size_;
};

inline Span<std::uint8_t> bytes_of(const Picture& picture) {
  return {picture.pixels.row(0), picture.pixels.bytes()};
}

}  // namespace facemill
