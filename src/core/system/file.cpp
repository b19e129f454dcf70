#include "core/system/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <utility>

#include "core/error.h"
#include "core/paths.h"
#include "core/system/file_system.h"
#include "core/system/signals.h"

namespace facemill {
namespace {

namespace fs = std::filesystem;

std::string last_cause() { return std::generic_category().message(errno); }

[[noreturn]] void fail_to_read(const std::string& path) {
  const char* code = errno == ENOENT || errno == ENOTDIR ? "not_found" : "unreadable";
  throw InputError(code, fmt::format("{}: {}", path, last_cause()));
}

struct stat stat_of(int descriptor) {
  struct stat status {};
  ::fstat(descriptor, &status);
  return status;
}

}  // namespace

File File::to_read(const std::string& path) {
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) fail_to_read(path);
  File file(descriptor, path);
  if (!file.is_regular()) throw InputError("unreadable", fmt::format("{}: not a regular file", path));
  return file;
}

File File::to_draft(const std::string& path, const std::string& final_name) {
  const auto create = [&] { return ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666); };
  int descriptor = create();
  if (descriptor < 0 && errno == ENOENT) {
    std::error_code error;
    fs::create_directories(folder_of(path), error);
    if (error) throw FatalError(fmt::format("cannot write {}: {}", final_name, error.message()));
    descriptor = create();
  }
  if (descriptor < 0) fail_to_write(final_name);
  return {descriptor, final_name};
}

File File::to_update(const std::string& path) {
  make_folders(folder_of(path));
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_to_write(path);
  return {descriptor, path};
}

File File::to_read_pipe(const std::string& path) {
  File file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), path);
  if (file.descriptor_ < 0 || ::fcntl(file.descriptor_, F_SETFL, 0) != 0)
    throw InputError("unreadable", fmt::format("{}: {}", path, std::generic_category().message(errno)));
  return file;
}

void File::widen_pipe() const {
  constexpr int usual_limit = 1 << 20;
  ::fcntl(descriptor_, F_SETPIPE_SZ, usual_limit);
}

File File::temporary() {
  std::string path = fs::temp_directory_path() / "facemill-XXXXXX";
  const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) fail_to_write(path);
  ::unlink(path.c_str());
  return {descriptor, path};
}

File File::inherited(int descriptor, const std::string& name) {
  return {::fcntl(descriptor, F_DUPFD_CLOEXEC, 3), name};
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

bool File::is_regular() const { return S_ISREG(stat_of(descriptor_).st_mode); }
std::uint64_t File::size() const { return stat_of(descriptor_).st_size; }
std::uint64_t File::position() const { return ::lseek(descriptor_, 0, SEEK_CUR); }

bool File::wait_for_input(std::chrono::milliseconds timeout) const {
  pollfd wanted{descriptor_, POLLIN};
  return descriptor_ < 0 || ::poll(&wanted, 1, static_cast<int>(timeout.count())) > 0;
}

std::size_t File::read(std::span<std::uint8_t> buffer) const {
  const ssize_t count = ::read(descriptor_, buffer.data(), buffer.size());
  if (count < 0) fail_to_read(name_);
  return count;
}

std::size_t File::read_at(std::uint64_t offset, std::span<std::uint8_t> buffer) const {
  const ssize_t count = ::pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(offset));
  if (count < 0) fail_to_read(name_);
  return count;
}

Bytes File::read_range(std::uint64_t offset, std::size_t bytes) const {
  Bytes contents(bytes);
  for (std::size_t done = 0; done < contents.size();) {
    const std::size_t count = read_at(offset + done, std::span(contents).subspan(done));
    if (count == 0) contents.resize(done);
    done += count;
  }
  return contents;
}

void File::write(ByteView bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes = bytes.subspan(count);
    } else if (errno == EPIPE) {
      note_signal(SIGPIPE);
    } else if (errno == EAGAIN) {
      pollfd wanted{descriptor_, POLLOUT};
      ::poll(&wanted, 1, -1);
    } else if (errno != EINTR) {
      fail_to_write(name_);
    }
    if (!bytes.empty() && pending_signal() != 0) throw Stopped();
  }
}

void File::seek(std::uint64_t offset) const {
  if (::lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) fail_to_write(name_);
}

void File::cut(std::uint64_t size) const {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail_to_write(name_);
  seek(size);
}

void File::lock() const {
  // Any other error means a file system without locks, which is no reason to stop.
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw UsageError(fmt::format("another run is writing {}", name_));
  }
}

void File::sync() const {
  if (::fsync(descriptor_) != 0) fail_to_write(name_);
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_to_write(name_);
}

Bytes read_file(const std::string& path, std::size_t max_bytes) {
  const File file = File::to_read(path);
  const std::uint64_t size = file.size();
  if (size > max_bytes) {
    throw InputError("too_large", fmt::format("{}: {} bytes is over the limit of {}", path, size, max_bytes));
  }
  return file.read_range(0, size);
}

void sync_file_system(const std::string& folder) {
  const int descriptor = ::open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  const bool failed = ::syncfs(descriptor) != 0 && errno != ENOSYS;
  const int cause = errno;
  ::close(descriptor);
  errno = cause;
  if (failed) fail_to_write(folder);
}

void occupy_standard_streams() {
  // Reading stdin and writing stdout must still fail, so each is opened the wrong way round.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(descriptor, F_GETFD) < 0)
      ::open("/dev/null", descriptor == STDOUT_FILENO ? O_RDONLY : O_WRONLY);
  }
}

void fail_to_write(const std::string& path) {
  throw FatalError(fmt::format("cannot write {}: {}", path, last_cause()));
}

}  // namespace facemill
