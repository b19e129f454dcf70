// How every command's files get their names: whole, and never at the cost of a user's file.
#pragma once

#include <mutex>
#include <string>

#include "core/cure.h"
#include "core/hash.h"
#include "core/system/file.h"
#include "core/system/file_system.h"

namespace facemill {

/// Whether a file may take the place of one that has its name.
enum class Replace : bool { no, yes };

/// Gives a whole draft its name in one step. Returns false, with `errno` set, if it cannot: EEXIST if the
/// name is taken. A file that was replaced may be left at `draft`.
bool try_publish(const std::string& draft, const std::string& path, Replace replace);
/// The same, but throws FatalError, and leaves the draft where it is if it does.
void publish(const std::string& draft, const std::string& path, Replace replace);
/// Writes, syncs and publishes it, and makes its folders. Throws FatalError.
void publish_file(const std::string& path, ByteView contents, Replace replace);
/// The same for a symbolic link to `target`.
void publish_link(const std::string& path, const std::string& target, Replace replace);

/// The files that a command reads, by whatever name or link, which it must therefore not write. For any
/// thread.
class InputGuard {
 public:
  /// "-" is stdin. A missing file is passed over.
  void protect(const std::string& path);
  bool protects(const FileStatus& status) const;
  /// Throws UsageError if the file is protected.
  void check(const std::string& path, Cure cure) const;

 private:
  mutable std::mutex mutex_;
  HashSet identities_;
};

/// Keeps other runs from writing `path` while it lives, by a lock on a file beside it.
class OutputLock {
 public:
  /// Throws UsageError if another run has it.
  explicit OutputLock(const std::string& path);
  OutputLock(const OutputLock&) = delete;
  OutputLock& operator=(const OutputLock&) = delete;
  ~OutputLock();

 private:
  std::string path_;
  File file_;
};

}  // namespace facemill
