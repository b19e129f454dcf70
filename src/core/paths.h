// Paths as text. Nothing here looks at a file.
#pragma once

#include <string>
#include <string_view>

namespace facemill {

/// `path` without a leading slash, and without empty, "." and ".." parts: safe below any folder.
std::string safe_name(std::string_view path);
/// What follows the last slash.
std::string_view file_of(std::string_view path);
/// What precedes it; "/" for a file at the root.
std::string_view folder_of(std::string_view path);
/// What follows the file name's last dot, unless that is its first character.
std::string_view extension_of(std::string_view path);
std::string_view without_extension(std::string_view path);
/// In any case. Give `extension` in lower case.
bool has_extension(std::string_view path, std::string_view extension);
/// An empty `folder` is the current one.
std::string join(std::string_view folder, std::string_view name);
/// Whether `path` is `folder` or lies below it. Both are absolute and tidy.
bool is_within(std::string_view path, std::string_view folder);

}  // namespace facemill
