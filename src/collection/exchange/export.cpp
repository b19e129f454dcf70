#include "collection/exchange/export.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <string_view>

#include "codec/image/encode.h"
#include "collection/exchange/masks.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/draft_file.h"
#include "core/system/messages.h"
#include "core/text.h"
#include "pipeline/records/redaction.h"
#include "pipeline/sources/given_faces.h"
#include "vision/face/framing.h"

namespace facemill::exchange {
namespace {

/// Nothing if none of it is left.
std::optional<Box> clipped(const Box& box, Size size) {
  const Point low{std::max(box.x + half_pixel.x, 0.F), std::max(box.y + half_pixel.y, 0.F)};
  const Point high{std::min(box.x + box.width + half_pixel.x, static_cast<float>(size.width)),
                   std::min(box.y + box.height + half_pixel.y, static_cast<float>(size.height))};
  if (high.x <= low.x || high.y <= low.y) return {};
  return Box{low.x, low.y, high.x - low.x, high.y - low.y};
}

/// Whether a training tool can be given the file itself.
bool can_link(const Record& record) {
  const std::optional<image::Format> format = image::format_of_extension(extension_of(record.name));
  return record.member.empty() && !record.frame && format && image::written_as(*format) == *format;
}

/// Whether the picture may show faces that the labels will not list.
bool may_lack_faces(const Record& record) {
  return !record.faces || !record.dropped.empty() ||
         (record.search == "normal" && record.review != ReviewState::approved);
}

}  // namespace

std::string Exporter::file_name(const Record& record) const {
  const std::string_view stem = image::stem_of(record.name);
  if (record.frame && !settings_.format.has_frames) return fmt::format("{}_{}.jpg", stem, *record.frame);
  return settings_.format.write == nullptr && !can_link(record) ? fmt::format("{}.jpg", stem) : record.name;
}

std::vector<Point> Exporter::points_of(const FaceRecord& face) {
  // The first face that has any decides.
  const std::size_t own = face.landmarks.empty() ? face.keypoints.size() : face.landmarks.size();
  if (!settings_.points && settings_.format.has_points && own != 0) settings_.points = own;
  set_.points = settings_.points.value_or(0);
  std::vector<Point> points;
  if (face.landmarks.size() == set_.points) {
    for (const face::Landmark& landmark : face.landmarks) points.push_back(landmark.point());
  } else if (set_.points == 68) {
    points = face::ibug_points(face);
  } else if (const std::optional<face::FivePoints> five = face::five_points(face);
             five && set_.points == five->size()) {
    points.assign(five->begin(), five->end());
  }
  if (points.size() != set_.points)
    notice(fmt::format("some faces lack the {} points, and have only their boxes", set_.points));
  for (Point& point : points) point = point + half_pixel;
  return points;
}

/// YOLO's labels are fractions, so a picture that has only been scaled will do.
Record Exporter::redacted_picture(const Record& record) {
  std::optional<Record> copy = redacted_copy_of(record);
  // Only its last frame lists a redacted clip, and one frame must not pass for all.
  if (copy && copy->time) copy.reset();
  const Size size = copy ? pictures_.load(*copy).image.pixels.size : Size{};
  const Size own = record.size.value();
  if (!copy || std::abs(Index{size.width} * own.height - Index{size.height} * own.width) >
                   std::max(own.width, own.height))
    throw InputError("redacted", with_cure("it is redacted, and lists no redacted photo of its shape",
                                           Cure::use_originals));
  copy->name = fmt::format("{}.{}", without_extension(record.name),
                           extension_of(copy->member.empty() ? copy->path : copy->member));
  return *copy;
}

void Exporter::add(Record record) {
  const bool hides = record.redacted && !settings_.originals;
  if (!record.faces && record.outputs.empty())
    throw InputError("bad_record", "nobody has looked for its faces");
  if (as_utf8(record.name) != record.name)
    throw InputError("bad_record", "its name is not UTF-8; give its record another \"name\"");
  if (settings_.format.write == labels::write_cvat && labels::as_xml_text(record.name) != record.name)
    throw InputError("bad_record", "XML cannot hold its name; give its record another \"name\"");
  if (!record.size || record.size->area() == 0)
    pipeline::fit_to_picture(record, pictures_.load(record).image.pixels.size);
  Record source{.path = record.path,
                .member = record.member,
                .name = record.name,
                .frame = record.frame,
                .time = record.time};
  std::string file = file_name(record);
  if (hides && settings_.format.write == nullptr) {
    source = redacted_picture(record);
    // A frame is always written anew, under the name that it has been given.
    if (record.frame) {
      source.frame = source.frame.value_or(0);
    } else {
      file = file_name(source);
    }
  }
  if (hides) {
    record = without_hidden_identities(std::move(record));
    std::erase_if(record.outputs, std::not_fn(&Output::is_redacted));
  }
  labels::Photo photo{file, record.size.value(), settings_.format.has_frames ? record.frame : std::nullopt};
  photo.may_lack_faces = may_lack_faces(record);
  if (settings_.format.has_masks) photo.masks = masks_of(record, pictures_);
  // YOLO's labels go by the stem.
  const std::string name(settings_.format.write == nullptr ? without_extension(photo.file) : photo.file);
  if (!names_.emplace(name, photo.frame).second)
    throw InputError("duplicate", fmt::format("an earlier photo is called {} too", name));
  for (const FaceRecord& face : record.faces.value_or(std::vector<FaceRecord>())) {
    if (const std::optional<Box> box = clipped(face.box, photo.size))
      photo.faces.push_back({*box, points_of(face), face.score, face.person, face.keep, face.track});
  }
  set_.photos.push_back(std::move(photo));
  sources_.push_back(std::move(source));
  originals_.insert(record.path);
}

void Exporter::write(InputGuard& inputs) {
  for (const Record& source : sources_) inputs.protect(source.path);
  for (const std::string& path : originals_) inputs.protect(path);
  if (settings_.format.write == nullptr) return write_yolo(inputs);
  inputs.check(settings_.path, Cure::other_output);
  DraftFile file(settings_.path, settings_.replace);
  settings_.format.write(set_, [&](std::string_view text) { file.write(text); });
  file.finish();
}

void Exporter::place_picture(const Record& source, const std::string& path, const InputGuard& inputs) {
  if (is_same_file(path, source.path)) return;
  std::error_code unknown;
  if (!std::filesystem::is_symlink(path, unknown)) inputs.check(path, Cure::other_output);
  if (can_link(source)) return publish_link(path, canonical_path(source.path), settings_.replace);
  const pipeline::LoadedPicture loaded = pictures_.load(source);
  publish_file(path, image::encode(loaded.image.pixels, {loaded.profile}, {image::Format::jpeg}),
               settings_.replace);
}

/// data.yaml comes last, so a folder that has it is whole.
void Exporter::write_yolo(const InputGuard& inputs) {
  for (std::size_t i = 0; i < sources_.size(); ++i)
    place_picture(sources_[i], join(settings_.path, "images/train/" + set_.photos[i].file), inputs);
  for (const labels::Photo& photo : set_.photos)
    publish_file(join(settings_.path, fmt::format("labels/train/{}.txt", without_extension(photo.file))),
                 bytes_of(labels::yolo_labels(photo, set_.points)), settings_.replace);
  publish_file(join(settings_.path, "data.yaml"), bytes_of(labels::yolo_description(set_)),
               settings_.replace);
}

}  // namespace facemill::exchange
