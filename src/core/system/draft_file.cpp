#include "core/system/draft_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/paths.h"

namespace facemill {
namespace {

std::string path_of_descriptor(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

/// A file without a name leaves nothing behind if the process is killed. NFS and some others have none.
File open_draft(const std::string& draft, const std::string& path) {
  const std::string folder(folder_of(path));
  make_folders(folder);
  const int descriptor =
      ::open(folder.empty() ? "." : folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0) return File::to_draft(draft, path);
  File unnamed = File::inherited(descriptor, path);
  ::close(descriptor);
  return exists(path_of_descriptor(unnamed.descriptor())) ? std::move(unnamed) : File::to_draft(draft, path);
}

void name_draft(const File& file, const std::string& draft, const std::string& path) {
  const std::string open_file = path_of_descriptor(file.descriptor());
  if (is_same_file(open_file, draft) || !exists(open_file)) return;
  ::unlink(draft.c_str());
  if (::linkat(AT_FDCWD, open_file.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) != 0)
    fail_to_write(path);
}

}  // namespace

DraftFile::DraftFile(std::string path, Replace replace)
    : path_(std::move(path)),
      draft_(path_ == "-" ? "" : fmt::format("{}.{}.partial", path_, ::gettid())),
      replace_(replace),
      file_(draft_.empty() ? File::standard_output() : open_draft(draft_, path_)) {
  if (draft_.empty()) return;
  file_.cut(0);
  if (struct stat old{}; ::stat(path_.c_str(), &old) == 0 && S_ISREG(old.st_mode))
    ::fchmod(file_.descriptor(), old.st_mode & ACCESSPERMS);
}

DraftFile::~DraftFile() {
  if (!draft_.empty()) ::unlink(draft_.c_str());
}

void DraftFile::write(std::string_view text) {
  constexpr std::size_t chunk = 1U << 20U;
  if (unwritten_.size() + text.size() < chunk) {
    unwritten_ += text;
    return;
  }
  file_.write(bytes_of(std::exchange(unwritten_, {})));
  file_.write(bytes_of(text));
}

void DraftFile::sync() {
  file_.write(bytes_of(std::exchange(unwritten_, {})));
  if (!draft_.empty()) file_.sync();
}

void DraftFile::finish() {
  sync();
  if (draft_.empty()) return;
  name_draft(file_, draft_, path_);
  publish(draft_, path_, replace_);
}

}  // namespace facemill
