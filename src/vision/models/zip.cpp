#include "vision/models/zip.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <memory>

#include "core/error.h"
#include "engine/import/load.h"

namespace facemill::models {
namespace {

constexpr std::size_t zip_piece_bytes = std::size_t{1} << 16U;

void extract_member(const std::function<int(archive*)>& open, const std::string& member,
                    const std::function<void(ByteView)>& take) {
  const std::unique_ptr<archive, decltype(&archive_read_free)> reader(archive_read_new(), archive_read_free);
  archive_read_support_format_zip_seekable(reader.get());
  if (open(reader.get()) != ARCHIVE_OK) throw ModelError("not a zip file");
  for (archive_entry* entry = nullptr; archive_read_next_header(reader.get(), &entry) == ARCHIVE_OK;) {
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr || name != member) continue;
    auto left = static_cast<std::size_t>(archive_entry_size(entry));
    if (left > net::max_model_bytes) throw ModelError(member + " is too large to be a model");
    for (Bytes piece(zip_piece_bytes); left != 0;) {
      const la_ssize_t count = archive_read_data(reader.get(), piece.data(), std::min(left, piece.size()));
      if (count <= 0) throw ModelError(member + " is damaged");
      take(ByteView(piece).first(count));
      left -= count;
    }
    return;
  }
  throw ModelError("it holds no " + member);
}

}  // namespace

Bytes read_zip_member(ByteView zip, const std::string& member) {
  Bytes contents;
  extract_member([&](archive* reader) { return archive_read_open_memory(reader, zip.data(), zip.size()); },
                 member,
                 [&](ByteView piece) { contents.insert(contents.end(), piece.begin(), piece.end()); });
  return contents;
}

void copy_zip_member(const std::string& path, const std::string& member,
                     const std::function<void(ByteView)>& take) {
  extract_member(
      [&](archive* reader) { return archive_read_open_filename(reader, path.c_str(), zip_piece_bytes); },
      member, take);
}

}  // namespace facemill::models
