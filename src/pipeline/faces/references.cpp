#include "pipeline/faces/references.h"

#include <fmt/format.h>

#include <mutex>

#include "core/boxes.h"
#include "core/cure.h"
#include "core/error.h"
#include "core/hash.h"
#include "core/paths.h"
#include "core/system/file_system.h"
#include "core/system/signals.h"
#include "core/text.h"
#include "pipeline/faces/face_stage.h"
#include "pipeline/sources/walk.h"
#include "vision/models/catalog.h"

namespace facemill::pipeline {
namespace {

struct ReferencePhoto {
  std::string person;
  std::string path;
};

[[noreturn]] void refuse_reference(const std::string& path, std::string_view cause) {
  const std::string named = cause.starts_with(path) ? std::string(cause) : fmt::format("{}: {}", path, cause);
  throw UsageError(with_cure(named, Cure::mend_references));
}

std::vector<ReferencePhoto> list_photos(const std::string& folder) {
  if (status_of(folder).value_or(FileStatus{}).type != FileStatus::Type::folder)
    refuse_reference(folder, "no such folder");
  std::vector<ReferencePhoto> photos;
  const auto add = [&](const std::string& path, std::string_view name) {
    const std::size_t slash = name.find('/');
    photos.push_back(
        {as_utf8(slash == std::string::npos ? without_extension(name) : name.substr(0, slash)), path});
  };
  const auto refuse = [](const std::string& path, const std::string& /*name*/, const std::string& cause) {
    refuse_reference(path, cause);
  };
  walk_folder(folder, {.is_output = [](const std::string& /*path*/, bool /*is_folder*/) { return false; },
                       .image = add,
                       .unreadable = refuse,
                       .other = [](const std::string& /*path*/, const std::string& /*name*/) {}});
  if (photos.empty()) refuse_reference(folder, "there are no photos in it");
  return photos;
}

people::Embedding embed_photo(Workbench& workbench, FaceTools& tools, const std::string& path) try {
  Item item{.record = {.path = path}, .source = workbench.load_picture(path)};
  item.views = {{.picture = item.source, .is_source = true}};
  const std::array items{&item};
  provide_faces(tools, items, {});
  std::vector<FaceRecord>& faces = item.record.faces.value();
  if (faces.empty()) refuse_reference(path, "no face was found in it");
  // A passer-by in the background leaves no doubt about who is meant.
  const float subject = longer_side(faces.front().box);
  std::erase_if(faces, [&](const FaceRecord& face) { return longer_side(face.box) < subject / 2; });
  if (faces.size() > 1)
    refuse_reference(path, fmt::format("it has {} faces; crop it to the one that is meant", faces.size()));
  provide_faces(tools, items, {{.embeddings = FaceNeeds::Embeddings::missing}});
  return faces.front().embedding;
} catch (const InputError& error) {
  refuse_reference(path, error.what());
}

people::Gallery make_gallery(Workbench& workbench, const FacePlan& plan) {
  const face::Options& options = plan.options;
  const std::string& embedder = options.people.embedder;
  FaceTools tools(workbench, plan.for_references());
  people::Gallery gallery{.max_distance =
                              models::find_manifest(embedder, models::Role::embedder).output.max_distance};
  for (const auto& [person, path] : list_photos(options.people.references)) {
    stop_if_signalled();
    gallery.references.push_back({person, embed_photo(workbench, tools, path)});
  }
  return gallery;
}

}  // namespace

std::vector<std::string> people_in(const std::string& folder) {
  std::vector<std::string> names;
  for (const ReferencePhoto& photo : list_photos(folder)) names.push_back(photo.person);
  return names;
}

std::string fingerprint_of_references(const std::string& folder) {
  std::uint64_t hash = 0;
  for (const auto& [person, path] : list_photos(folder))
    hash = hash_of(fmt::format("{} {} {}", person, path, status_of(path).value_or(FileStatus{}).size), hash);
  return fmt::format("reference photos:{}", hash);
}

const people::Gallery& load_gallery(Workbench& workbench, const FacePlan& plan) {
  const face::Options& options = plan.options;
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, people::Gallery> galleries;
  const std::scoped_lock lock(mutex);
  const std::pair key(options.people.references, options.people.embedder);
  if (!galleries.contains(key)) galleries.emplace(key, make_gallery(workbench, plan));
  return galleries.at(key);
}

}  // namespace facemill::pipeline
