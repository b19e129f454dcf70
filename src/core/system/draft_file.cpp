#include "core/system/draft_file.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

namespace facemill {

DraftFile::DraftFile(std::string path, Replace replace)
    : path_(std::move(path)),
      draft_(path_ == "-" ? "" : fmt::format("{}.{}.partial", path_, ::gettid())),
      replace_(replace),
      file_(draft_.empty() ? File::standard_output() : File::to_draft(draft_, path_)) {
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
  if (!draft_.empty()) publish(draft_, path_, replace_);
}

}  // namespace facemill
