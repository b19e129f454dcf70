#include "collection/review/record_file.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "core/system/draft_file.h"
#include "core/system/lines.h"

namespace facemill::review {
namespace {

File open_and_lock(const std::string& path) {
  File file = File::to_read(path);
  file.lock();
  return file;
}

}  // namespace

// The path is resolved, since saving must not replace a link by a file.
RecordFile::RecordFile(const std::string& path)
    : path_(canonical_path(path)), locked_(open_and_lock(path)), stamp_(stamp()) {
  LineReader reader(bytes_from(locked_));
  std::size_t number = 0;
  for (std::string line = reader.next(); !line.empty(); line = reader.next()) {
    ++number;
    const std::size_t start =
        std::min(line.find_first_not_of(" \t\r\n", line.starts_with("\uFEFF") ? 3 : 0), line.size());
    (lines_.empty() ? before_ : lines_.back().after) += line.substr(0, start);
    if (start == line.size()) continue;
    const std::size_t end = line.find_last_not_of(" \t\r\n") + 1;
    if (line[start] != '{' || line[end - 1] != '}')
      throw InputError("bad_line",
                       fmt::format("{}: line {} is not one whole record in UTF-8; jq -c puts each on a line",
                                   path, number));
    lines_.push_back({line.substr(start, end - start), line.substr(end)});
  }
  if (lines_.empty()) throw InputError("empty", path + ": it has no records");
}

RecordFile::Stamp RecordFile::stamp() const {
  struct stat status {};
  ::stat(path_.c_str(), &status);
  return {static_cast<std::int64_t>(status.st_ino), status.st_size, status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec};
}

RecordFile::Changes RecordFile::save(const Changes& changes) {
  DraftFile draft(path_, Replace::yes);
  draft.write(before_);
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    const auto changed = changes.find(i);
    draft.write(changed == changes.end() ? lines_[i].record : changed->second);
    draft.write(lines_[i].after);
  }
  draft.sync();
  if (stamp() != stamp_)
    throw ChangedElsewhere(
        path_ + " has been changed by something else, and is left as it is; start the review again");
  draft.finish();
  stamp_ = stamp();
  locked_ = open_and_lock(path_);
  Changes undoing;
  for (const auto& [index, text] : changes) undoing[index] = std::exchange(lines_[index].record, text);
  return undoing;
}

}  // namespace facemill::review
