#include "collection/exchange/yolo_folder.h"

#include <fmt/format.h>

#include <optional>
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
    for (const std::string_view line : split(text_of(file), '\n'))
      description.kinds.emplace_back(line.substr(0, line.find('\r')));
  }
  return description;
}

/// Where tools keep a picture's labels: beside it, in the same place below labels/, or there with one split.
std::optional<std::string> labels_of(const std::string& picture, const std::set<std::string>& texts) {
  const std::string beside = fmt::format("{}.txt", without_extension(picture));
  std::string parallel = "/" + beside;
  if (const std::size_t at = parallel.find("/images/"); at != std::string::npos)
    parallel.replace(at, 8, "/labels/");
  for (const std::string& name : {parallel.substr(1), beside, "labels/" + beside, "labels/train/" + beside}) {
    if (texts.contains(name)) return name;
  }
  return {};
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
  std::vector<labels::Photo> photos;
  for (const std::string& picture : root.empty() ? own.pictures : Listing(root).pictures) {
    labels::Photo& photo = photos.emplace_back(labels::Photo{.file = picture, .in_fractions = true});
    const std::optional<std::string> text = labels_of(picture, own.texts);
    try {
      if (text)
        photo.faces = labels::read_yolo_labels(
            text_of(read_file(join(folder, *text), labels::max_file_bytes)), description);
    } catch (const InputError& error) {
      photo.fault = fmt::format("{}: {}", text.value(), error.what());
    }
    unused.erase(text.value_or(""));
  }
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
