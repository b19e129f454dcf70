#include "collection/exchange/yolo_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string_view>

#include "core/cure.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/system/file_system.h"
#include "core/text.h"
#include "pipeline/sources/walk.h"

namespace facemill::exchange {
namespace {

/// Paths below a folder, by what the files are.
struct Listing {
  std::vector<std::string> pictures;
  std::set<std::string> texts;

  explicit Listing(const std::string& folder) {
    pipeline::walk_folder(
        folder,
        {.is_output = [](const std::string& /*path*/, bool /*is_folder*/) { return false; },
         .image = [&](const std::string& /*path*/, const std::string& name) { pictures.push_back(name); },
         .unreadable = [](const std::string& path, const std::string& /*name*/,
                          const std::string& cause) { throw InputError("unreadable", path + ": " + cause); },
         .other =
             [&](const std::string& /*path*/, const std::string& name) {
               if (has_extension(name, "txt")) texts.insert(name);
             }});
  }
};

labels::YoloDescription describe(const std::string& folder, const std::string& named) {
  for (const std::string& path : {named, join(folder, "data.yaml"), join(folder, "dataset.yaml")}) {
    if (exists(path)) return labels::read_yolo_description(text_of(read_file(path, labels::max_file_bytes)));
  }
  labels::YoloDescription description;
  for (const char* name : {"classes.txt", "obj.names"}) {
    if (!exists(join(folder, name))) continue;
    const Bytes file = read_file(join(folder, name), labels::max_file_bytes);
    const std::string_view text = text_of(file).substr(text_of(file).starts_with("\uFEFF") ? 3 : 0);
    for (const std::string_view line : split(text, '\n'))
      description.kinds.emplace_back(line.substr(0, line.find('\r')));
  }
  return description;
}

/// Where tools keep a picture's labels: in the same place below labels/, or beside it. Neither has an
/// extension.
std::array<std::string, 2> usual_places(std::string_view picture) {
  const std::string beside(without_extension(picture));
  std::string parallel = "/" + beside;
  if (const std::size_t at = parallel.find("/images/"); at != std::string::npos)
    parallel.replace(at, 8, "/labels/");
  return {parallel.substr(1), beside};
}

/// The label files of each picture. A file that is in no usual place goes to the picture whose path is the
/// longest end of its own, as labels/val/day1/a.txt does to day1/a.jpg. What is matched leaves `unused`.
std::vector<std::vector<std::string>> match_labels(const std::vector<std::string>& pictures,
                                                   std::set<std::string>& unused) {
  std::map<std::string, std::string, std::less<>> texts_by_stem;
  for (const std::string& text : unused) texts_by_stem.emplace(without_extension(text), text);
  std::vector<std::vector<std::string>> matches(pictures.size());
  std::multimap<std::string_view, std::size_t> pictures_by_stem;
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    pictures_by_stem.emplace(without_extension(pictures[i]), i);
    for (const std::string& place : usual_places(pictures[i])) {
      const auto text = texts_by_stem.find(place);
      if (text == texts_by_stem.end() || !matches[i].empty()) continue;
      matches[i].push_back(text->second);
      unused.erase(text->second);
    }
  }
  std::erase_if(unused, [&](const std::string& text) {
    std::string_view tail = without_extension(text);
    while (!pictures_by_stem.contains(tail) && tail.find('/') != std::string_view::npos)
      tail.remove_prefix(tail.find('/') + 1);
    const auto [first, last] = pictures_by_stem.equal_range(tail);
    std::for_each(first, last, [&](const auto& picture) { matches[picture.second].push_back(text); });
    return first != last;
  });
  return matches;
}

/// A picture without a label file is background to YOLO, but it may as well be one that nobody looked at.
labels::Photo read_yolo_photo(const std::string& picture, const std::vector<std::string>& texts,
                              const std::string& folder, const labels::YoloDescription& description) {
  labels::Photo photo{
      .file = picture, .in_fractions = true, .may_lack_faces = texts.empty() || description.may_lack_faces};
  if (texts.size() > 1) photo.fault = fmt::format("both {} and {} may be its labels", texts[0], texts[1]);
  if (texts.size() != 1) return photo;
  try {
    photo.faces = labels::read_yolo_labels(text_of(read_file(join(folder, texts[0]), labels::max_file_bytes)),
                                           description);
  } catch (const InputError& error) {
    photo.fault = fmt::format("{}: {}", texts[0], error.what());
  }
  return photo;
}

}  // namespace

std::vector<labels::Photo> read_yolo_folder(const std::string& path, const std::string& root) {
  const bool is_folder = status_of(path).value_or(FileStatus{}).type == FileStatus::Type::folder;
  if (!is_folder && !has_extension(path, "yaml") && !has_extension(path, "yml"))
    labels::refuse("it is neither a folder nor a data.yaml");
  const std::string folder = is_folder ? path : std::string(folder_of(path).empty() ? "." : folder_of(path));
  const labels::YoloDescription description = describe(folder, is_folder ? "" : path);
  const Listing own(folder);
  std::set<std::string> unused = own.texts;
  const std::vector<std::string> pictures = root.empty() ? own.pictures : Listing(root).pictures;
  const std::vector<std::vector<std::string>> texts = match_labels(pictures, unused);
  std::vector<labels::Photo> photos;
  for (std::size_t i = 0; i < pictures.size(); ++i)
    photos.push_back(read_yolo_photo(pictures[i], texts[i], folder, description));
  const bool matched_none = unused.size() == own.texts.size();
  for (const char* list : {"classes.txt", "train.txt", "val.txt", "valid.txt", "test.txt",
                           "README.dataset.txt", "README.roboflow.txt"})
    unused.erase(list);
  // Or every photo would seem to be without a face.
  if (matched_none && !unused.empty())
    labels::refuse(with_cure(fmt::format("no picture goes with {} or any other label file", *unused.begin()),
                             Cure::name_root));
  for (const std::string& text : unused)
    photos.push_back({.file = text, .fault = "no picture goes with these labels"});
  return photos;
}

}  // namespace facemill::exchange
