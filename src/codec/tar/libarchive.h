// What this folder's uses of libarchive share.
#pragma once

#include <archive.h>

#include <exception>
#include <memory>
#include <string_view>

#include "core/system/lines.h"

namespace facemill::pipeline {

inline std::string_view cause_in(archive& handle) {
  const char* cause = archive_error_string(&handle);
  return cause != nullptr ? cause : "damaged";
}

/// Reads an archive from a source of bytes, through gzip or Zstandard if it is compressed.
class ArchiveInput {
 public:
  archive* get() const { return archive_.get(); }

  /// Call it once the formats have been chosen.
  bool open(ByteSource source) {
    source_ = std::move(source);
    buffer_.resize(std::size_t{256} << 10U);
    archive_read_support_filter_gzip(get());
    archive_read_support_filter_zstd(get());
    const bool is_open = archive_read_open(get(), this, nullptr, read_more, nullptr) == ARCHIVE_OK;
    rethrow();
    return is_open;
  }

  /// Throws what the source has thrown, which could not pass through libarchive.
  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static la_ssize_t read_more(archive* /*handle*/, void* self, const void** data) {
    auto& input = *static_cast<ArchiveInput*>(self);
    *data = input.buffer_.data();
    try {
      return static_cast<la_ssize_t>(input.source_(input.buffer_));
    } catch (...) {
      input.failure_ = std::current_exception();
      return -1;
    }
  }

  ByteSource source_;
  Bytes buffer_;
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
};

}  // namespace facemill::pipeline
