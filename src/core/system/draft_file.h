#pragma once

#include <string>
#include <string_view>

#include "core/system/publish.h"

namespace facemill {

/// Text that is written a piece at a time, to stdout for "-", and else to a file that appears whole or not at
/// all. Throws FatalError.
class DraftFile {
 public:
  /// A file that is replaced keeps its permissions.
  DraftFile(std::string path, Replace replace);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  void write(std::string_view text);
  /// Puts the draft on the disk, so that `finish` has little left to do.
  void sync();
  void finish();

 private:
  std::string path_;
  std::string draft_;  ///< Empty for stdout.
  Replace replace_;
  File file_;
  std::string unwritten_;
};

}  // namespace facemill
