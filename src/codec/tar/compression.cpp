#include "codec/tar/compression.h"

#include <archive_entry.h>
#include <fmt/format.h>

#include "codec/tar/libarchive.h"
#include "core/error.h"
#include "core/keywords.h"
#include "core/text.h"

namespace facemill::pipeline {
namespace {

constexpr auto tar_endings =
    std::to_array<std::pair<std::string_view, Compression>>({{".tar", Compression::none},
                                                             {".tar.gz", Compression::gzip},
                                                             {".tgz", Compression::gzip},
                                                             {".tar.zst", Compression::zstd}});

auto ending_of(std::string_view path) {
  const std::string lower = lower_case(path);
  return std::ranges::find_if(tar_endings, [&](const auto& known) { return lower.ends_with(known.first); });
}

}  // namespace

std::optional<Compression> compression_of_tar(std::string_view path) {
  const auto* const ending = ending_of(path);
  return ending == tar_endings.end() ? std::nullopt : std::optional(ending->second);
}

std::string_view without_tar_extension(std::string_view path) {
  const auto* const ending = ending_of(path);
  return ending == tar_endings.end() ? path : path.substr(0, path.size() - ending->first.size());
}

Compression compression_of_content(ByteView start) {
  if (text_of(start).starts_with("\x1f\x8b\x08")) return Compression::gzip;
  // pzstd begins with a frame that is to be skipped.
  const bool is_zstd =
      text_of(start).starts_with("\x28\xb5\x2f\xfd") || text_of(start).starts_with("P*M\x18");
  return is_zstd ? Compression::zstd : Compression::none;
}

Compressor::Compressor(Compression compression, ByteSink sink)
    : sink_(std::move(sink)), archive_(archive_write_new(), archive_write_free) {
  archive* const handle = archive_.get();
  if (compression == Compression::gzip) {
    check(archive_write_add_filter_gzip(handle) == ARCHIVE_OK);
    // Pictures are compressed already, so a higher level would only take longer.
    archive_write_set_options(handle, "gzip:!timestamp,gzip:compression-level=1");
  }
  if (compression == Compression::zstd) check(archive_write_add_filter_zstd(handle) == ARCHIVE_OK);
  archive_write_set_format_raw(handle);
  archive_write_set_bytes_per_block(handle, 0);
  const auto pass_on = [](archive* /*handle*/, void* self, const void* data, std::size_t size) -> la_ssize_t {
    auto& compressor = *static_cast<Compressor*>(self);
    try {
      if (compressor.sink_) compressor.sink_({static_cast<const std::uint8_t*>(data), size});
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      compressor.failure_ = std::current_exception();
      return -1;
    }
  };
  check(archive_write_open(handle, this, nullptr, pass_on, nullptr) == ARCHIVE_OK);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  check(archive_write_header(handle, entry.get()) == ARCHIVE_OK);
}

Compressor::~Compressor() { sink_ = nullptr; }

void Compressor::write(ByteView bytes) {
  check(archive_write_data(archive_.get(), bytes.data(), bytes.size()) >= 0);
}

void Compressor::finish() { check(archive_write_close(archive_.get()) == ARCHIVE_OK); }

void Compressor::check(bool has_worked) const {
  if (failure_) std::rethrow_exception(failure_);
  if (!has_worked) throw FatalError(fmt::format("cannot compress a tar: {}", cause_in(*archive_)));
}

bool decompress(const File& file, const ByteSink& sink) {
  ArchiveInput input;
  archive_read_support_format_raw(input.get());
  archive_entry* entry = nullptr;
  if (!input.open(bytes_from(file)) || archive_read_next_header(input.get(), &entry) != ARCHIVE_OK)
    return false;
  const void* data = nullptr;
  std::size_t size = 0;
  la_int64_t offset = 0;
  int result = ARCHIVE_OK;
  while ((result = archive_read_data_block(input.get(), &data, &size, &offset)) == ARCHIVE_OK)
    sink({static_cast<const std::uint8_t*>(data), size});
  input.rethrow();
  return result == ARCHIVE_EOF;
}

}  // namespace facemill::pipeline
