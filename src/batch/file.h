// Open files and the few other system calls of a run, with errors that name the file and the cause.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "core/files.h"

namespace facemill::batch {

/// Unbuffered. Reading throws InputError; writing throws FatalError, or Stopped after a signal or a closed
/// pipe.
class File {
 public:
  /// A regular file.
  static File to_read(const std::string& path);
  /// Creates it and its folders if need be, and keeps what it holds.
  static File to_write(const std::string& path);
  /// Has no name, and goes when it is closed.
  static File temporary();
  static File standard_input();
  static File standard_output();

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  int descriptor() const { return descriptor_; }
  bool is_regular() const;
  std::uint64_t size() const;

  /// Whether a read would return at once.
  bool wait_for_input(std::chrono::milliseconds timeout) const;
  /// Both return how much they read: 0 at the end.
  std::size_t read(std::span<std::uint8_t> buffer) const;
  std::size_t read_at(std::uint64_t offset, std::span<std::uint8_t> buffer) const;
  /// Shorter only at the end of the file.
  Bytes read_range(std::uint64_t offset, std::size_t bytes) const;
  std::uint64_t position() const;

  void write(ByteView bytes) const;
  void seek(std::uint64_t offset) const;
  /// Cuts the file there, and goes on writing from there.
  void cut(std::uint64_t size) const;
  /// Throws UsageError if another process has locked it.
  void lock() const;
  /// Network file systems report a full disk only here.
  void close();

 private:
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  int descriptor_;
  std::string name_;
};

/// Throws the FatalError for `errno`.
[[noreturn]] void fail_to_write(const std::string& path);
void rename_file(const std::string& from, const std::string& to);
/// Leaves any failure for the write that follows to report.
void make_folders(std::string_view path);
void remove_tree(const std::string& path);
/// Absolute, with links resolved as far as the path exists.
std::string canonical_path(const std::string& path);
/// Absolute and tidy, by spelling alone.
std::string absolute_path(const std::string& path);

struct FileStatus {
  enum class Type : std::uint8_t { regular, folder, other };

  Type type = Type::other;
  std::uint64_t size = 0;
  std::uint64_t identity = 0;  ///< A hash of the device and inode.
};

/// Follows links. Empty, with `errno` set, if there is no such file.
std::optional<FileStatus> status_of(const std::string& path);

}  // namespace facemill::batch
