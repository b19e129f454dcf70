#pragma once

#include <algorithm>
#include <memory>

#include "core/system/file.h"

namespace facemill {

/// Bytes that can be read in any order, on any thread: a part of a file, or memory. Copies share them.
class Blob {
 public:
  explicit Blob(Bytes bytes)
      : memory_(std::make_shared<const Bytes>(std::move(bytes))), size_(memory_->size()) {}
  Blob(std::shared_ptr<const File> file, std::uint64_t offset, std::uint64_t size)
      : file_(std::move(file)), offset_(offset), size_(size) {}

  /// Throws InputError.
  static Blob of_file(const std::string& path) {
    auto file = std::make_shared<const File>(File::to_read(path));
    const std::uint64_t size = file->size();
    return {std::move(file), 0, size};
  }

  std::uint64_t size() const { return size_; }
  std::size_t bytes_in_memory() const { return memory_ ? size_ : 0; }

  /// As File's functions of these names.
  std::size_t read_at(std::uint64_t offset, std::span<std::uint8_t> buffer) const {
    buffer = buffer.first(length_from(offset, buffer.size()));
    if (file_) return file_->read_at(offset_ + offset, buffer);
    std::copy_n(memory_->data() + std::min(offset, size_), buffer.size(), buffer.data());
    return buffer.size();
  }
  Bytes read_range(std::uint64_t offset, std::size_t bytes) const {
    if (file_) return file_->read_range(offset_ + offset, length_from(offset, bytes));
    const std::uint8_t* const first = memory_->data() + std::min(offset, size_);
    return {first, first + length_from(offset, bytes)};
  }

 private:
  std::size_t length_from(std::uint64_t offset, std::size_t most) const {
    return std::min<std::uint64_t>(most, size_ - std::min(offset, size_));
  }

  std::shared_ptr<const Bytes> memory_;
  std::shared_ptr<const File> file_;
  std::uint64_t offset_ = 0;
  std::uint64_t size_ = 0;
};

}  // namespace facemill
