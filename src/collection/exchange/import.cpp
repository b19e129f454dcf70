#include "collection/exchange/import.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "collection/exchange/yolo_folder.h"
#include "core/boxes.h"
#include "core/cure.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/file_system.h"
#include "core/system/messages.h"
#include "core/text.h"
#include "pipeline/sources/clip_inputs.h"
#include "pipeline/sources/given_faces.h"

namespace facemill::exchange {
namespace {

std::set<std::string> kinds_of_faces(const std::vector<labels::Photo>& photos,
                                     const std::vector<std::string>& wanted) {
  std::set<std::string> all;
  for (const labels::Photo& photo : photos) {
    for (const labels::Face& face : photo.faces) all.insert(face.kind);
  }
  std::set<std::string> chosen = all;
  std::erase_if(chosen, [&](const std::string& kind) {
    const std::string name = lower_case(kind);
    if (wanted.empty()) return all.size() > 1 && name != "face" && name != "faces";
    return std::none_of(wanted.begin(), wanted.end(),
                        [&](const std::string& one) { return lower_case(one) == name; });
  });
  if (!all.empty() && chosen.size() < std::max<std::size_t>(wanted.size(), 1))
    labels::refuse(with_cure(fmt::format("its classes are {:.200}", fmt::format("{}", fmt::join(all, ", "))),
                             Cure::name_classes));
  for (const std::string& kind : all) {
    if (!chosen.contains(kind))
      notice(with_cure(fmt::format("the class '{}' is left out", kind), Cure::name_classes));
  }
  return chosen;
}

std::string find_picture(const ImportSettings& settings, std::string file) {
  if (file.starts_with('/') && (settings.root.empty() || exists(file))) return file;
  const bool is_folder = status_of(settings.path).value_or(FileStatus{}).type == FileStatus::Type::folder;
  const std::string near(is_folder ? settings.path : folder_of(settings.path));
  std::vector<std::string> folders{settings.root};
  if (settings.root.empty())
    folders = {near, join(near, "images"), join(near, "../images"), join(near, "../images/default"), ""};
  for (const bool from_windows : {false, true}) {
    if (from_windows) std::replace(file.begin(), file.end(), '\\', '/');
    for (const std::string& folder : folders) {
      if (exists(join(folder, safe_name(file)))) return join(folder, safe_name(file));
    }
  }
  return join(settings.root, safe_name(file));
}

struct Stored {
  Size size;
  int orientation = 1;
};

Stored look_at(const Record& record) {
  if (!exists(record.path)) throw InputError("not_found", with_cure("no such file", Cure::name_root));
  if (pipeline::is_clip(record.path)) {
    const video::Info info = video::open_reader(record.path, image::default_max_pixels, 1)->info();
    return {info.stored_size, info.orientation};
  }
  const image::Info info = image::probe(read_file(record.path, image::max_file_bytes),
                                        image::default_max_pixels, record.frame.value_or(0));
  return {info.stored_size, info.orientation};
}

/// From a photo's labels to its record's coordinates. A tool that ignores EXIF gives itself away by a size
/// that is turned.
Affine map_of(const labels::Photo& photo, const Stored& stored) {
  const Size upright = upright_size(stored.size, stored.orientation);
  const Size seen = photo.size.area() > 0 ? photo.size : upright;
  if (seen != upright && seen != stored.size)
    throw InputError("size_mismatch", fmt::format("its labels are for {}x{} pixels, but it has {}x{}",
                                                  seen.width, seen.height, upright.width, upright.height));
  const auto width = static_cast<float>(upright.width), height = static_cast<float>(upright.height);
  const std::array<Affine, 4> turns{
      {{0, 1, 0, 1, 0, 0}, {0, -1, width, 1, 0, 0}, {0, -1, width, -1, 0, height}, {0, 1, 0, -1, 0, height}}};
  const Affine to_pixels =
      photo.in_fractions ? Affine::scaling(static_cast<float>(seen.width), static_cast<float>(seen.height))
                         : Affine{};
  return Affine::translation(half_pixel * -1) *
         (seen == upright ? Affine{} : turns.at(stored.orientation - 5)) * to_pixels;
}

FaceRecord face_of(const labels::Face& labelled, const Affine& map) {
  if (labelled.box.width <= 0 || labelled.box.height <= 0) labels::refuse("a box has no area");
  FaceRecord face{{.box = bounds_of(corners_of(labelled.box, map)), .score = labelled.score},
                  labelled.track,
                  labelled.keep,
                  labelled.person};
  if (labelled.points.size() > max_landmarks) labels::refuse("a face has too many points");
  for (const Point point : labelled.points) {
    const Point at = map(point);
    labelled.points.size() == 5 ? face.keypoints.push_back(at) : face.landmarks.push_back({at.x, at.y});
  }
  round_as_written(face);
  if (face.box.area() <= 0) labels::refuse("a box has no area");
  return face;
}

void add_faces(Record& record, const labels::Photo& photo, const Stored& stored,
               const std::set<std::string>& kinds) {
  const Affine map = map_of(photo, stored);
  std::vector<FaceRecord> faces;
  for (const labels::Face& face : photo.faces) {
    if (kinds.contains(face.kind)) faces.push_back(face_of(face, map));
  }
  if (faces.size() > max_faces)
    throw InputError("too_large", fmt::format("it has more than {} faces", max_faces));
  std::stable_sort(faces.begin(), faces.end(),
                   [](const FaceRecord& a, const FaceRecord& b) { return a.box.area() > b.box.area(); });
  for (std::size_t i = 0; i < faces.size(); ++i) faces[i].id = static_cast<int>(i);
  record.status = faces.empty() ? Status::no_face : Status::ok;
  record.faces = std::move(faces);
  pipeline::fit_to_picture(record, upright_size(stored.size, stored.orientation));
}

}  // namespace

void import_labels(const ImportSettings& settings, const std::function<void(const Record&)>& visit) {
  std::vector<labels::Photo> photos;
  std::set<std::string> kinds;
  try {
    photos = settings.format.read != nullptr
                 ? settings.format.read(text_of(read_file(settings.path, labels::max_file_bytes)))
                 : read_yolo_folder(settings.path, settings.root);
    kinds = kinds_of_faces(photos, settings.kinds);
  } catch (const InputError& error) {
    if (error.code() != "bad_labels") throw;
    throw InputError(error.code(), fmt::format("{}: {}", settings.path, error.what()));
  }
  std::pair<std::string, Stored> last_clip;
  for (const labels::Photo& photo : photos) {
    Record record{
        .path = find_picture(settings, photo.file), .name = safe_name(photo.file), .frame = photo.frame};
    try {
      if (!photo.fault.empty()) labels::refuse(fmt::format("{}: {}", settings.path, photo.fault));
      const Stored stored = record.path == last_clip.first ? last_clip.second : look_at(record);
      if (pipeline::is_clip(record.path)) last_clip = {record.path, stored};
      add_faces(record, photo, stored, kinds);
    } catch (const InputError& error) {
      record.fail(error.code(), fmt::format("{}: {}", record.path, error.what()));
    }
    visit(record);
  }
}

}  // namespace facemill::exchange
