#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/system/file.h"

namespace facemill::review {

/// Something else has written the file since it was read.
class ChangedElsewhere : public Error {
 public:
  using Error::Error;
};

/// A file of records, one a line, in memory. Saving leaves every byte outside the changed records as it was.
class RecordFile {
 public:
  using Changes = std::map<std::size_t, std::string>;  ///< New text, by index.

  /// Throws InputError, and UsageError if another review has it.
  explicit RecordFile(const std::string& path);

  std::size_t size() const { return lines_.size(); }
  std::string_view at(std::size_t index) const { return lines_.at(index).record; }
  const std::string& path() const { return path_; }

  /// Returns what would undo it, once the file is on the disk. If it throws, nothing has changed.
  Changes save(const Changes& changes);

 private:
  struct Line {
    std::string record;
    std::string after;  ///< Its end, and any blank lines.
  };
  /// Tells one state of the file from another.
  using Stamp = std::array<std::int64_t, 4>;

  Stamp stamp() const;

  std::string path_;
  File locked_;  ///< The lock is on the file itself, so a killed review leaves nothing beside it.
  Stamp stamp_;
  std::string before_;
  std::vector<Line> lines_;
};

}  // namespace facemill::review
