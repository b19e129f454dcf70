#include "core/system/publish.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "core/error.h"
#include "core/paths.h"
#include "core/system/draft_file.h"

namespace facemill {

bool try_publish(const std::string& draft, const std::string& path, Replace replace) {
  const char* const from = draft.c_str();
  const char* const to = path.c_str();
  // Renaming over a file makes ext4 write the new one out and free the old one, which takes milliseconds.
  if (replace == Replace::yes)
    return ::renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE) == 0 || std::rename(from, to) == 0;
  if (::renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return true;
  if (errno != EINVAL && errno != ENOSYS) return false;
  // NFS lacks the flag, but has links; some file systems have neither.
  if (::link(from, to) == 0) return ::unlink(from) == 0;
  return errno != EEXIST && errno != ENOENT && std::rename(from, to) == 0;
}

void publish(const std::string& draft, const std::string& path, Replace replace) {
  if (replace == Replace::yes) return rename_file(draft, path);
  if (try_publish(draft, path, replace)) return;
  if (errno != EEXIST) fail_to_write(path);
  throw FatalError(with_cure(path + " has appeared since the run began", Cure::replace));
}

void publish_file(const std::string& path, ByteView contents, Replace replace) {
  DraftFile file(path == "-" ? "./-" : path, replace);
  file.write(text_of(contents));
  file.finish();
}

void publish_link(const std::string& path, const std::string& target, Replace replace) {
  const std::string draft = fmt::format("{}.{}.partial", path, ::gettid());
  make_folders(folder_of(path));
  if (::symlink(target.c_str(), draft.c_str()) != 0) fail_to_write(path);
  try {
    publish(draft, path, replace);
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
}

void InputGuard::protect(const std::string& path) {
  const std::optional<FileStatus> status = status_of(path == "-" ? "/dev/stdin" : path);
  const std::scoped_lock lock(mutex_);
  if (status) identities_.insert(status->identity);
}

bool InputGuard::protects(const FileStatus& status) const {
  const std::scoped_lock lock(mutex_);
  return identities_.contains(status.identity);
}

void InputGuard::check(const std::string& path, Cure cure) const {
  const std::optional<FileStatus> status = status_of(path);
  if (status && protects(*status)) throw UsageError(with_cure(path + " is an input", cure));
}

OutputLock::OutputLock(const std::string& path) : path_(path + ".lock"), file_(File::to_draft(path_, path)) {
  file_.lock();
  // Its last holder may have removed it between our opening and our locking.
  if (!exists(path_)) throw UsageError(fmt::format("another run is writing {}", path));
}

OutputLock::~OutputLock() {
  if (file_.size() == 0) ::unlink(path_.c_str());
}

}  // namespace facemill
