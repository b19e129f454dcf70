// Reading and writing files, with errors that name the file and the cause.
#pragma once

#include <chrono>
#include <limits>
#include <string>

#include "core/bytes.h"

namespace facemill {

/// Unbuffered. Reads throw InputError; writes throw FatalError, or Stopped after a signal or a closed pipe.
class File {
 public:
  /// A regular file.
  static File to_read(const std::string& path);
  /// A FIFO or the like. Opening it does not wait for a writer, but `wait_for_input` does.
  static File to_read_pipe(const std::string& path);
  /// Creates it and its folders if need be, and keeps what it holds.
  static File to_write(const std::string& path) { return to_draft(path, path); }
  /// The same for a file that is to be renamed. Errors give its final name, which is the one that users know.
  static File to_draft(const std::string& path, const std::string& final_name);
  /// The same for reading too. On SMB, a locked file can be read only through the descriptor that locked it.
  static File to_update(const std::string& path);
  /// Has no name, and goes when it is closed.
  static File temporary();
  /// A descriptor that the process was given. Opening /dev/stderr instead would start at the top of a log.
  static File inherited(int descriptor, const std::string& name);
  static File standard_input() { return inherited(0, "stdin"); }
  static File standard_output() { return inherited(1, "stdout"); }

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  int descriptor() const { return descriptor_; }
  bool is_regular() const;
  std::uint64_t size() const;

  /// Asks for more room in a pipe, so that its two ends wait less for each other. Other files ignore it.
  void widen_pipe() const;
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
  /// Waits until the contents are on the disk.
  void sync() const;
  /// Network file systems report a full disk only here.
  void close();

 private:
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  int descriptor_;
  std::string name_;
};

/// Throws InputError, naming the file: `not_found`, `unreadable`, or `too_large` before any allocation.
Bytes read_file(const std::string& path, std::size_t max_bytes = std::numeric_limits<std::size_t>::max());

/// Waits until all that was written to the folder's file system is on its disk. Throws FatalError.
void sync_file_system(const std::string& folder);

/// If stdin, stdout or stderr is closed, keeps the next file that is opened from taking its place.
void occupy_standard_streams();

/// Throws the FatalError for `errno`.
[[noreturn]] void fail_to_write(const std::string& path);

}  // namespace facemill
