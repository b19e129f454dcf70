#include "pipeline/sources/walk.h"

#include <dirent.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <system_error>
#include <vector>

#include "codec/image/format.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/system/file_system.h"
#include "core/system/messages.h"

namespace facemill::pipeline {
namespace {

using Type = FileStatus::Type;

struct Entry {
  std::string name;
  unsigned char type = DT_UNKNOWN;
};

struct CloseFolder {
  void operator()(DIR* folder) const { ::closedir(folder); }
};

/// Throws std::system_error.
std::vector<Entry> sorted_entries(const std::string& path) {
  const std::unique_ptr<DIR, CloseFolder> folder(::opendir(path.c_str()));
  if (!folder) throw std::system_error(errno, std::generic_category());
  std::vector<Entry> entries;
  errno = 0;
  while (const dirent* entry = ::readdir(folder.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") entries.push_back({std::string(name), entry->d_type});
    errno = 0;
  }
  if (errno != 0) throw std::system_error(errno, std::generic_category());
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) { return a.name < b.name; });
  return entries;
}

Type type_of(const Entry& entry, const std::string& path) {
  if (entry.type == DT_REG) return Type::regular;
  if (entry.type == DT_DIR) return Type::folder;
  return status_of(path).value_or(FileStatus{}).type;
}

bool is_named_like_an_image(const std::string& path) {
  return image::format_of_extension(extension_of(path)).has_value();
}

bool is_image(const std::string& path) {
  if (file_of(path).starts_with("._")) return false;
  if (is_named_like_an_image(path)) return true;
  try {
    return image::format_of_content(File::to_read(path).read_range(0, image::signature_bytes)).has_value();
  } catch (const InputError&) {
    return false;
  }
}

class Walk {
 public:
  Walk(const std::string& root, const WalkVisitor& visitor)
      : visitor_(visitor), trees_{canonical_path(root)} {}

  void visit_root(const std::string& root) { visit_folder(root, "", std::string(trees_.front())); }

 private:
  void visit_folder(const std::string& path, const std::string& name, const std::string& canonical) {
    std::vector<Entry> entries;
    try {
      entries = sorted_entries(path);
    } catch (const std::system_error& error) {
      visitor_.unreadable(path, name, error.code().message());
    }
    for (const Entry& entry : entries) {
      visit_entry(entry, join(path, entry.name), join(name, entry.name), join(canonical, entry.name));
    }
  }

  void visit_entry(const Entry& entry, const std::string& path, const std::string& name,
                   const std::string& canonical) {
    const Type type = type_of(entry, path);
    if (visitor_.is_output(canonical, type == Type::folder)) return;
    if (type != Type::folder) return visit_file(type, path, name);
    const std::string target = entry.type == DT_DIR ? canonical : canonical_path(path);
    // A linked tree may hold one that an earlier link has led to.
    if (target == canonical ? !is_tree(target) : enters_new_tree(target)) visit_folder(path, name, target);
  }

  void visit_file(Type type, const std::string& path, const std::string& name) const {
    const bool leads_nowhere = type == Type::other && !exists(path);
    const bool is_input =
        type == Type::regular ? is_image(path) : leads_nowhere && is_named_like_an_image(path);
    is_input ? visitor_.image(path, name) : visitor_.other(path, name);
  }

  bool is_tree(const std::string& folder) const {
    return std::count(trees_.begin(), trees_.end(), folder) != 0;
  }

  bool enters_new_tree(const std::string& target) {
    const auto covers_it = [&](const std::string& tree) { return is_within(target, tree); };
    if (std::any_of(trees_.begin(), trees_.end(), covers_it) || visitor_.is_output(target, true))
      return false;
    if (is_within(trees_.front(), target)) {
      notice(fmt::format("a link to {}, which holds the input folder itself, is not followed", target));
      return false;
    }
    trees_.push_back(target);
    return true;
  }

  const WalkVisitor& visitor_;
  std::vector<std::string> trees_;  ///< The root, and the targets of the links followed so far.
};

}  // namespace

void walk_folder(const std::string& root, const WalkVisitor& visitor) {
  Walk(root, visitor).visit_root(root);
}

}  // namespace facemill::pipeline
