#include "core/system/file_system.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "core/hash.h"
#include "core/system/file.h"

namespace facemill {
namespace {

namespace fs = std::filesystem;

std::string without_last_slash(const fs::path& path) {
  return path.has_filename() ? path.string() : path.parent_path().string();
}

}  // namespace

void rename_file(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) fail_to_write(to);
}

void make_folders(std::string_view path) {
  std::error_code ignored;
  fs::create_directories(path, ignored);
}

void remove_tree(const std::string& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

std::string canonical_path(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path.empty() ? "." : path), error);
  return error ? absolute_path(path) : without_last_slash(resolved);
}

std::string absolute_path(const std::string& path) {
  return without_last_slash(fs::absolute(path.empty() ? "." : path).lexically_normal());
}

std::optional<FileStatus> status_of(const std::string& path) {
  using Type = FileStatus::Type;
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return {};
  const Type type = S_ISREG(status.st_mode)   ? Type::regular
                    : S_ISDIR(status.st_mode) ? Type::folder
                                              : Type::other;
  return FileStatus{type, static_cast<std::uint64_t>(status.st_size),
                    hash_of(fmt::format("{} {}", status.st_dev, status.st_ino))};
}

bool is_same_file(const std::string& path, const std::string& other) {
  std::error_code missing;
  return fs::equivalent(path, other, missing);
}

std::string cache_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != '\0') return fmt::format("{}/facemill", cache);
  const char* home = std::getenv("HOME");
  return fmt::format("{}/.cache/facemill", home != nullptr ? home : ".");
}

}  // namespace facemill
