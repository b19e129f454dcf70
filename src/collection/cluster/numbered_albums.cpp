#include "collection/cluster/numbered_albums.h"

#include <algorithm>
#include <filesystem>

#include "core/paths.h"
#include "pipeline/records/record.h"

namespace facemill::cluster {

std::vector<NumberedAlbums::Entry> NumberedAlbums::claim(std::string_view name) {
  const auto path_in = [&](std::string_view person) {
    return names_.fill({.name = name, .ext = extension_of(name), .person = person});
  };
  const std::string place = path_in("p0");
  const std::string other = path_in("q0");
  const std::string prefix(place.begin(), std::ranges::mismatch(place, other).in1);
  if (prefixes_.insert(prefix).second) list(prefix);
  auto files = by_place_.extract(place);
  return files ? std::move(files.mapped()) : std::vector<Entry>();
}

void NumberedAlbums::list(const std::string& prefix) {
  namespace fs = std::filesystem;
  const std::string folder = prefix.substr(0, prefix.rfind('/') + 1);
  std::error_code absent;
  for (const fs::directory_entry& top : fs::directory_iterator(folder.empty() ? "." : folder, absent)) {
    const std::string album = folder + top.path().filename().string();
    if (!album.starts_with(prefix)) continue;
    const std::string person =
        album.substr(prefix.size(), album.find_first_not_of("0123456789", prefix.size() + 1) - prefix.size());
    if (!is_group_number(person)) continue;
    const auto note = [&](const std::string& path) {
      // A file manager's own files, such as .DS_Store, show nobody.
      if (!file_of(path).starts_with('.'))
        by_place_[prefix + "p0" + path.substr(prefix.size() + person.size())].push_back({person, path});
    };
    if (!top.is_directory(absent)) note(album);
    for (const fs::directory_entry& entry :
         fs::recursive_directory_iterator(album, fs::directory_options::skip_permission_denied, absent)) {
      if (!entry.is_directory(absent)) note(entry.path().string());
    }
  }
}

std::set<std::string> NumberedAlbums::unclaimed() const {
  std::set<std::string> people;
  for (const auto& [place, entries] : by_place_) {
    for (const Entry& entry : entries) people.insert(entry.person);
  }
  return people;
}

}  // namespace facemill::cluster
