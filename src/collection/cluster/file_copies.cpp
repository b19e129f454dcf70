#include "collection/cluster/file_copies.h"

#include "core/system/draft_file.h"

namespace facemill::cluster {
namespace {

constexpr std::uint64_t piece_bytes = 1 << 20;

}  // namespace

bool holds_copy(const std::string& path, const Blob& original) {
  const std::optional<FileStatus> status = status_of(path);
  if (!status || status->type != FileStatus::Type::regular || status->size != original.size()) return false;
  const File file = File::to_read(path);
  for (std::uint64_t at = 0; at < original.size(); at += piece_bytes) {
    if (file.read_range(at, piece_bytes) != original.read_range(at, piece_bytes)) return false;
  }
  return true;
}

void publish_copy(const std::string& path, const Blob& original, Replace replace) {
  DraftFile copy(path, replace);
  for (std::uint64_t at = 0; at < original.size(); at += piece_bytes)
    copy.write(text_of(original.read_range(at, piece_bytes)));
  copy.finish();
}

}  // namespace facemill::cluster
