#include "collection/cluster/file_copies.h"

#include <algorithm>

#include "core/system/draft_file.h"

namespace facemill::cluster {
namespace {

constexpr std::uint64_t piece_bytes = 1 << 20;

Bytes piece_of(const pipeline::FileSlice& slice, std::uint64_t at) {
  return slice.file.read_range(slice.offset + at, std::min(piece_bytes, slice.size - at));
}

}  // namespace

bool holds_copy(const std::string& path, const pipeline::FileSlice& original) {
  const std::optional<FileStatus> status = status_of(path);
  if (!status || status->type != FileStatus::Type::regular || status->size != original.size) return false;
  const File file = File::to_read(path);
  for (std::uint64_t at = 0; at < original.size; at += piece_bytes) {
    if (file.read_range(at, piece_bytes) != piece_of(original, at)) return false;
  }
  return true;
}

void publish_copy(const std::string& path, const pipeline::FileSlice& original, Replace replace) {
  DraftFile copy(path, replace);
  for (std::uint64_t at = 0; at < original.size; at += piece_bytes)
    copy.write(text_of(piece_of(original, at)));
  copy.finish();
}

}  // namespace facemill::cluster
