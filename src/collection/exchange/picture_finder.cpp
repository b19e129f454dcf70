#include "collection/exchange/picture_finder.h"

#include <algorithm>
#include <filesystem>

#include "codec/video/clip.h"
#include "core/cure.h"
#include "core/paths.h"
#include "core/system/file_system.h"

namespace facemill::exchange {
namespace {

bool has_type(const std::string& path, FileStatus::Type type) {
  const std::optional<FileStatus> status = status_of(path);
  return status && status->type == type;
}

}  // namespace

PictureFinder::PictureFinder(const ImportSettings& settings, const std::vector<labels::Photo>& photos)
    : root_(settings.root), folders_{root_} {
  const std::string near(has_type(settings.path, FileStatus::Type::folder) ? settings.path
                                                                           : folder_of(settings.path));
  if (root_.empty())
    folders_ = {near, join(near, "images"), join(near, "../images"), join(near, "../images/default"), ""};
  for (const labels::Photo& photo : photos) {
    if (photo.is_url) urls_by_file_name_[file_of(photo.file)].insert(photo.file);
  }
  const auto is_unnamed = [](const labels::Photo& photo) { return photo.file.empty(); };
  const bool root_is_file = has_type(root_, FileStatus::Type::regular);
  if (!root_is_file && std::ranges::none_of(photos, is_unnamed)) return;
  if (std::ranges::any_of(photos,
                          [&](const labels::Photo& photo) { return photo.file != photos.front().file; }))
    labels::refuse(with_cure("it is of several files", Cure::name_root));
  only_file_ = root_is_file ? root_ : only_clip();
}

std::string PictureFinder::only_clip() const {
  const std::string& folder = folders_.front();
  std::vector<std::string> clips;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
    if (video::is_named_like_a_clip(entry.path().string()))
      clips.push_back(join(folder, entry.path().filename().string()));
  }
  if (clips.size() != 1) labels::refuse(with_cure("it does not name its video", Cure::name_root));
  return clips.front();
}

bool PictureFinder::is_ambiguous(std::string_view tail) const {
  const auto ends_so = [&](std::string_view url) {
    return url == tail || url.ends_with("/" + std::string(tail));
  };
  return std::ranges::count_if(urls_by_file_name_.at(file_of(tail)), ends_so) > 1;
}

PictureFinder::Found PictureFinder::find(const labels::Photo& photo) const {
  if (!only_file_.empty()) return {only_file_, std::string(file_of(only_file_))};
  const std::string name = safe_name(photo.file);
  if (photo.file.starts_with('/') && (root_.empty() || exists(photo.file))) return {photo.file, name};

  std::string from_windows = photo.file;
  std::ranges::replace(from_windows, '\\', '/');
  std::vector<std::string> spellings{name, safe_name(from_windows)};
  // A copy of a bucket may lack its first folders. They are dropped only while no other photo would be meant.
  for (std::string_view tail = photo.file; photo.is_url && tail.find('/') != std::string_view::npos;) {
    tail.remove_prefix(tail.find('/') + 1);
    if (!is_ambiguous(tail)) spellings.push_back(safe_name(tail));
  }
  for (const std::string& spelling : spellings) {
    for (const std::string& folder : folders_) {
      if (exists(join(folder, spelling))) return {join(folder, spelling), photo.is_url ? spelling : name};
    }
  }
  return {join(root_, name), name};
}

}  // namespace facemill::exchange
