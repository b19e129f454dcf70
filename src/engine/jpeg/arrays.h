#pragma once

#include <vector>

#include "engine/runtime/backend.h"

namespace facemill::jpeg {

/// An array for each picture of a batch, one after another in a back end's memory. They are uninitialised.
template <class T>
class Arrays {
 public:
  /// `length_of(i)` is in elements.
  template <class LengthOf>
  Arrays(Backend& backend, std::size_t count, const LengthOf& length_of) : starts_(count + 1) {
    for (std::size_t i = 0; i < count; ++i)
      starts_[i + 1] = starts_[i] + static_cast<std::size_t>(length_of(i));
    buffer_ = backend.allocate(total() * sizeof(T));
  }
  /// Each has one element.
  Arrays(Backend& backend, std::size_t count) : Arrays(backend, count, [](std::size_t /*i*/) { return 1; }) {}

  T* operator[](std::size_t i) const { return static_cast<T*>(buffer_.get()) + starts_[i]; }
  std::size_t total() const { return starts_.back(); }

  Span<T> all() const { return {buffer_, total()}; }
  std::vector<T> download(Backend& backend) const { return backend.download(all().data(), total()); }

 private:
  std::vector<std::size_t> starts_;
  Buffer buffer_;
};

}  // namespace facemill::jpeg
