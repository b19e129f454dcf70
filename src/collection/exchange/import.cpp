#include "collection/exchange/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "collection/exchange/classes.h"
#include "collection/exchange/picture_finder.h"
#include "collection/exchange/yolo_folder.h"
#include "core/boxes.h"
#include "core/cure.h"
#include "core/error.h"
#include "core/system/file_system.h"
#include "pipeline/sources/clip_inputs.h"
#include "pipeline/sources/given_faces.h"

namespace facemill::exchange {
namespace {

struct Stored {
  Size size;
  int orientation = 1;
};

Stored look_at(const Record& record) {
  if (!exists(record.path)) throw InputError("not_found", with_cure("no such file", Cure::name_root));
  if (pipeline::is_clip(record)) {
    const video::Info info = video::open_reader({record.path}, image::default_max_pixels, 1)->info();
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
  if (labelled.box.width <= 0 || labelled.box.height <= 0)
    labels::refuse(fmt::format("a shape of the class '{}' has no area", labelled.kind));
  FaceRecord face{{.box = bounds_of(corners_of(labelled.box, map)), .score = labelled.score}};
  face.track = labelled.track;
  face.keep = labelled.keep;
  face.person = labelled.person;
  if (labelled.points.size() > max_landmarks) labels::refuse("a face has too many points");
  for (const Point point : labelled.points) {
    const Point at = map(point);
    labelled.points.size() == 5 ? face.keypoints.push_back(at) : face.landmarks.push_back({at.x, at.y});
  }
  round_as_written(face);
  if (face.box.area() <= 0) labels::refuse("a box has no area");
  return face;
}

}  // namespace

void take_faces(Record& record, std::span<const labels::Face> labelled, const Affine& map, Size upright) {
  if (labelled.size() > max_faces)
    throw InputError("too_large", fmt::format("it has more than {} faces", max_faces));
  std::vector<FaceRecord> faces;
  for (const labels::Face& face : labelled) faces.push_back(face_of(face, map));
  std::stable_sort(faces.begin(), faces.end(),
                   [](const FaceRecord& a, const FaceRecord& b) { return a.box.area() > b.box.area(); });
  for (std::size_t i = 0; i < faces.size(); ++i) faces[i].id = static_cast<int>(i);
  record.status = faces.empty() ? Status::no_face : Status::ok;
  record.faces = std::move(faces);
  pipeline::fit_to_picture(record, upright);
}

void import_labels(const ImportSettings& settings, const std::function<void(const Record&)>& visit) {
  std::vector<labels::Photo> photos;
  std::set<std::string> kinds;
  std::optional<PictureFinder> finder;
  try {
    photos = settings.format.read != nullptr
                 ? settings.format.read(text_of(read_file(settings.path, labels::max_file_bytes)))
                 : read_yolo_folder(settings.path, settings.root);
    kinds = classes_of_faces(photos, settings.kinds);
    finder.emplace(settings, photos);
  } catch (const InputError& error) {
    if (error.code() != "bad_labels") throw;
    throw InputError(error.code(), fmt::format("{}: {}", settings.path, error.what()));
  }
  std::pair<std::string, Stored> last_clip;
  for (const labels::Photo& photo : photos) {
    const PictureFinder::Found found = finder->find(photo);
    Record record{.path = found.path, .name = found.name, .frame = photo.frame};
    try {
      if (!photo.fault.empty()) labels::refuse(fmt::format("{}: {}", settings.path, photo.fault));
      const Stored stored = record.path == last_clip.first ? last_clip.second : look_at(record);
      if (pipeline::is_clip(record)) last_clip = {record.path, stored};
      std::vector<labels::Face> faces = photo.faces;
      std::erase_if(faces, [&](const labels::Face& face) { return !kinds.contains(face.kind); });
      take_faces(record, faces, map_of(photo, stored), upright_size(stored.size, stored.orientation));
      if (photo.may_lack_faces) record.search = "normal";
    } catch (const InputError& error) {
      record.fail(error.code(), fmt::format("{}: {}", record.path, error.what()));
    }
    visit(record);
  }
}

}  // namespace facemill::exchange
