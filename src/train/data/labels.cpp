#include "train/data/labels.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>
#include <map>

#include "codec/image/format.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/system/file_system.h"
#include "train/data/text_files.h"
#include "vision/models/catalog.h"

namespace facemill::train {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// The image files below `folder`, by their paths in it without the extension.
std::multimap<std::string, std::string> files_by_stem(const fs::path& folder) {
  std::vector<fs::path> paths;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      const std::string name = entry.path().filename();
      if (!name.starts_with('.') && image::format_of_extension(extension_of(name))) paths.push_back(entry);
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError("unreadable", fmt::format("{}: {}", folder.string(), error.code().message()));
  }
  std::sort(paths.begin(), paths.end());
  std::multimap<std::string, std::string> files;
  for (const fs::path& path : paths) files.emplace(path.lexically_relative(folder).replace_extension(), path);
  return files;
}

float coordinate(const json& value) {
  if (!value.is_number() || std::fabs(value.get<double>()) > 1e6)
    throw Error("a coordinate is not a number of pixels");
  return value.get<float>();
}

/// Records have other names for them. Null if the face has none.
const json* points_of(const json& face) {
  for (const char* key : {"points", "landmarks", "keypoints"}) {
    if (face.contains(key) && !face[key].empty()) return &face[key];
  }
  return nullptr;
}

/// A record's path is from where its run was started, which is mostly here.
std::string path_of(const json& entry, const fs::path& folder) {
  if (entry.contains("file") && entry["file"].is_string()) return folder / entry["file"].get<std::string>();
  if (!entry.contains("path") || !entry["path"].is_string()) throw Error("it names no \"file\"");
  if (entry.contains("member") || entry.value("frame", json()) > 0 || entry.contains("time"))
    throw Error("its picture is inside another file; write it out first");
  const std::string path = entry["path"];
  return exists(path) || !exists(folder / path) ? path : (folder / path).string();
}

LabelledFace parse_face(const json& face) {
  LabelledFace parsed;
  for (const json& point : *points_of(face)) {
    if (!point.is_array() || point.size() < 2) throw Error("a point is not [x, y]");
    parsed.points.push_back({coordinate(point[0]), coordinate(point[1])});
  }
  if (!face.contains("box")) return parsed;
  const json& box = face["box"];
  if (!box.is_array() || box.size() != 4 || coordinate(box[2]) <= 0 || coordinate(box[3]) <= 0)
    throw Error("a box is not [x, y, width, height]");
  parsed.box = {coordinate(box[0]), coordinate(box[1]), coordinate(box[2]), coordinate(box[3])};
  return parsed;
}

/// The first face of all sets `points`. Throws Error.
LabelledPicture parse_line(const std::string& line, const fs::path& folder, int& points) {
  const json entry = json::parse(line, nullptr, false);
  if (!entry.is_object()) throw Error("it is not a JSON object; jq -c puts each on one line");
  if (entry.contains("status") && entry["status"] != "ok") return {};
  LabelledPicture picture{.path = path_of(entry, folder)};
  if (!entry.contains("faces") || !entry["faces"].is_array()) throw Error("it has no list of \"faces\"");

  for (const json& face : entry["faces"]) {
    if (face.contains("ignore") && face["ignore"] == true) continue;
    if (points_of(face) == nullptr) continue;
    picture.faces.push_back(parse_face(face));
    const auto count = static_cast<int>(picture.faces.back().points.size());
    if (points == 0) points = count;
    if (count != points)
      throw Error(
          fmt::format("a face of {} has {} points, where the first had {}", picture.path, count, points));
  }
  return picture;
}

}  // namespace

LabelledSet list_masked_pictures(const std::string& folder, Problems& problems, const Observer& observer) {
  const fs::path root = folder;
  LabelledSet labelled{.classes = read_classes(root / "classes.txt")};
  labelled.fingerprint = json(labelled.classes).dump();
  const auto pictures = files_by_stem(root / "images");
  const auto masks = files_by_stem(root / "masks");
  for (const auto& [stem, path] : pictures) {
    if (!masks.contains(stem)) {
      problems.push_back(fmt::format("{}: has no mask {}.png", path, (root / "masks" / stem).string()));
    } else if (pictures.count(stem) > 1 || masks.count(stem) > 1) {
      problems.push_back(fmt::format("{}: several pictures or masks are called {}", path, stem));
    } else {
      labelled.pictures.push_back({.path = path, .mask = masks.find(stem)->second});
    }
  }
  const auto unused = [&](const auto& mask) { return !pictures.contains(mask.first); };
  if (const auto first = std::find_if(masks.begin(), masks.end(), unused); first != masks.end()) {
    observer.notice(fmt::format("leaving out the masks that have no picture ({}), such as {}",
                                std::count_if(first, masks.end(), unused), first->second));
  }
  return labelled;
}

LabelledSet list_pictures_with_points(const std::string& path, Problems& problems) {
  const fs::path folder = fs::path(path).parent_path();
  const Bytes file = read_file(path);
  LabelledSet labelled{.fingerprint = models::sha256(file)};
  int number = 0;
  for (const std::string& line : trimmed_lines(path, file)) {
    ++number;
    if (line.empty()) continue;
    try {
      LabelledPicture picture = parse_line(line, folder, labelled.points);
      if (!picture.faces.empty()) labelled.pictures.push_back(std::move(picture));
    } catch (const Error& error) {
      problems.push_back(fmt::format("{}: line {}: {}", path, number, error.what()));
    }
  }
  return labelled;
}

}  // namespace facemill::train
