#include "pipeline/faces/references.h"

#include <fmt/format.h>

#include <mutex>

#include "core/boxes.h"
#include "core/error.h"
#include "core/hash.h"
#include "core/paths.h"
#include "core/system/file_system.h"
#include "core/system/signals.h"
#include "core/text.h"
#include "pipeline/faces/face_tools.h"
#include "pipeline/sources/walk.h"
#include "vision/models/catalog.h"

namespace facemill::steps {
namespace {

struct Photo {
  std::string person;
  std::string path;
};

std::vector<Photo> list_photos(const std::string& folder) {
  if (status_of(folder).value_or(FileStatus{}).type != FileStatus::Type::folder)
    throw UsageError(fmt::format("--people {}: no such folder", folder));
  std::vector<Photo> photos;
  const auto add = [&](const std::string& path, std::string_view name) {
    const std::size_t slash = name.find('/');
    photos.push_back(
        {as_utf8(slash == std::string::npos ? without_extension(name) : name.substr(0, slash)), path});
  };
  const auto refuse = [](const std::string& path, const std::string& /*name*/, const std::string& cause) {
    throw UsageError(fmt::format("--people: {}: {}", path, cause));
  };
  pipeline::walk_folder(folder,
                        {.is_output = [](const std::string& /*path*/, bool /*is_folder*/) { return false; },
                         .image = add,
                         .unreadable = refuse,
                         .other = [](const std::string& /*path*/, const std::string& /*name*/) {}});
  if (photos.empty()) throw UsageError(fmt::format("--people {}: there are no photos in it", folder));
  return photos;
}

people::Embedding embed_photo(pipeline::Workbench& workbench, FaceTools& tools, const std::string& path) try {
  pipeline::Item item{.record = {.path = path}, .source = workbench.load_picture(path)};
  item.views = {{.picture = item.source, .is_source = true}};
  const std::array items{&item};
  tools.ensure(items, Needs::box);
  std::vector<FaceRecord>& faces = item.record.faces.value();
  if (faces.empty()) throw UsageError(fmt::format("--people: {}: no face was found in it", path));
  // A passer-by in the background leaves no doubt about who is meant.
  const float subject = longer_side(faces.front().box);
  std::erase_if(faces, [&](const FaceRecord& face) { return longer_side(face.box) < subject / 2; });
  if (faces.size() > 1)
    throw UsageError(
        fmt::format("--people: {}: it has {} faces; crop it to the one that is meant", path, faces.size()));
  tools.embed(items);
  return faces.front().embedding;
} catch (const InputError& error) {
  const std::string_view cause = error.what();
  throw UsageError(cause.starts_with(path) ? fmt::format("--people: {}", cause)
                                           : fmt::format("--people: {}: {}", path, cause));
}

people::Gallery make_gallery(pipeline::Workbench& workbench, const face::Options& options) {
  const std::string& embedder = options.people.embedder;
  // The run's own search and filters are for its inputs.
  FaceTools tools(
      workbench,
      {.detectors = options.detectors, .landmarker = options.landmarker, .people = {.embedder = embedder}});
  people::Gallery gallery{.max_distance =
                              models::find_manifest(embedder, models::Role::embedder).output.max_distance};
  for (const auto& [person, path] : list_photos(options.people.references)) {
    stop_if_signalled();
    gallery.references.push_back({person, embed_photo(workbench, tools, path)});
  }
  return gallery;
}

}  // namespace

void check_names(const OptionInfo& option, const std::vector<std::string>& names, const std::string& folder) {
  const std::vector<Photo> photos = list_photos(folder);
  std::vector<std::string_view> known;
  for (const Photo& photo : photos) known.emplace_back(photo.person);
  for (const std::string& name : names) {
    if (std::find(known.begin(), known.end(), name) == known.end())
      throw UsageError(
          fmt::format("{}: {} has no photo of '{}'{}", option.name, folder, name, suggestion(name, known)));
  }
}

std::string fingerprint_of_references(const std::string& folder) {
  std::uint64_t hash = 0;
  for (const auto& [person, path] : list_photos(folder))
    hash = hash_of(fmt::format("{} {} {}", person, path, status_of(path).value_or(FileStatus{}).size), hash);
  return std::to_string(hash);
}

const people::Gallery& load_gallery(pipeline::Workbench& workbench, const face::Options& options) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, people::Gallery> galleries;
  const std::scoped_lock lock(mutex);
  const std::pair key(options.people.references, options.people.embedder);
  if (!galleries.contains(key)) galleries.emplace(key, make_gallery(workbench, options));
  return galleries.at(key);
}

}  // namespace facemill::steps
