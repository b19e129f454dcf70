#include "core/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <system_error>

#include "core/error.h"

namespace facemill {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

std::string last_cause() { return std::generic_category().message(errno); }

}  // namespace

Bytes read_file(const std::string& path, std::size_t max_bytes) {
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const OpenFile file(descriptor < 0 ? nullptr : ::fdopen(descriptor, "rb"));
  struct stat status {};
  if (!file || ::fstat(descriptor, &status) != 0) {
    const char* code = errno == ENOENT || errno == ENOTDIR ? "not_found" : "unreadable";
    throw InputError(code, fmt::format("{}: {}", path, last_cause()));
  }
  if (!S_ISREG(status.st_mode)) throw InputError("unreadable", fmt::format("{}: not a regular file", path));
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size > max_bytes) {
    throw InputError("too_large", fmt::format("{}: {} bytes is over the limit of {}", path, size, max_bytes));
  }
  Bytes contents(size);
  if (size != 0) contents.resize(std::fread(contents.data(), 1, size, file.get()));
  if (std::ferror(file.get()) != 0) throw InputError("unreadable", fmt::format("{}: {}", path, last_cause()));
  return contents;
}

void replace_file(const std::string& path, ByteView contents) {
  std::error_code reported_by_fopen;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), reported_by_fopen);
  const std::string draft = fmt::format("{}.{}.partial", path, ::gettid());
  const OpenFile file(std::fopen(draft.c_str(), "wbe"));
  const bool written =
      file && (contents.empty() || std::fwrite(contents.data(), contents.size(), 1, file.get()) == 1) &&
      std::fflush(file.get()) == 0 && ::fsync(::fileno(file.get())) == 0;
  if (written && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const std::string cause = last_cause();
  ::unlink(draft.c_str());
  throw FatalError(fmt::format("cannot write {}: {}", path, cause));
}

std::string cache_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != '\0') return fmt::format("{}/facemill", cache);
  const char* home = std::getenv("HOME");
  return fmt::format("{}/.cache/facemill", home != nullptr ? home : ".");
}

}  // namespace facemill
