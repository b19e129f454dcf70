// What is where in the file system, and moving it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace facemill {

void rename_file(const std::string& from, const std::string& to);
/// Leaves any failure for the write that follows to report.
void make_folders(std::string_view path);
void remove_tree(const std::string& path);
/// Absolute, with links resolved as far as the path exists.
std::string canonical_path(const std::string& path);
/// Absolute and tidy, by spelling alone.
std::string absolute_path(const std::string& path);

/// What --existing says about an output that is already there.
enum class Existing : std::uint8_t { fail, skip, replace };

struct FileStatus {
  enum class Type : std::uint8_t { regular, folder, other };

  Type type = Type::other;
  std::uint64_t size = 0;
  std::uint64_t identity = 0;  ///< A hash of the device and inode.
};

/// Follows links. Empty, with `errno` set, if there is no such file.
std::optional<FileStatus> status_of(const std::string& path);
inline bool exists(const std::string& path) { return status_of(path).has_value(); }
/// By whatever names or links. False if either is missing.
bool is_same_file(const std::string& path, const std::string& other);

/// $XDG_CACHE_HOME/facemill, or ~/.cache/facemill. It need not exist.
std::string cache_folder();

}  // namespace facemill
