// Reads Label Studio's exports: JSON, and the short JSON-MIN, whose results are bare values. Coordinates are
// percentages of the picture.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codec/image/format.h"
#include "codec/labels/json.h"
#include "codec/labels/label_studio.h"
#include "core/boxes.h"
#include "core/paths.h"
#include "core/text.h"

namespace facemill::labels {
namespace {

std::string percent_decoded(std::string_view url) {
  std::string file;
  for (std::size_t i = 0; i < url.size(); ++i) {
    const std::optional<int> code =
        url[i] == '%' ? parse_number(url.substr(i + 1, 2), 1, 255, 16) : std::nullopt;
    file += code ? static_cast<char>(*code) : url[i];
    if (code) i += 2;
  }
  return file;
}

Photo photo_at(std::string_view url) {
  if (const std::size_t query = url.find(local_files); query != std::string_view::npos)
    return {.file = percent_decoded(url.substr(query + local_files.size()))};
  if (url.starts_with("/data/upload/")) {
    // Label Studio puts eight digits of a hash before each upload's name.
    const std::string_view name = file_of(url);
    return {.file = percent_decoded(name.substr(name.find('-') == 8 ? 9 : 0))};
  }
  const std::size_t scheme = url.find("://");
  if (scheme == std::string_view::npos) return {.file = std::string(url)};
  const std::string_view host_and_path = url.substr(0, url.find('?', scheme)).substr(scheme + 3);
  return {.file = percent_decoded(host_and_path.substr(host_and_path.find('/') + 1)), .is_url = true};
}

Point percent_point(const Json& x, const Json& y) { return Point{number(x), number(y)} * 0.01F; }

/// Shapes turn in pixels, which are not square in fractions of the picture.
Box turned_in_pixels(const Box& box, const Json& value, Point pivot, Size size) {
  const float degrees = checked(member<double>(value, "rotation").value_or(0));
  if (degrees == 0) return box;
  if (size.area() <= 0) refuse("a shape is turned, but the picture's size is not given");
  const Affine to_pixels = Affine::scaling(static_cast<float>(size.width), static_cast<float>(size.height));
  const Box turned = turned_bounds(bounds_of(corners_of(box, to_pixels)), degrees, to_pixels(pivot));
  return bounds_of(corners_of(turned, to_pixels.inverse()));
}

/// A key point gives a box without an area. Nothing is returned for a value that has no place.
std::optional<Box> region_bounds(const Json& value, Size size) {
  if (value.contains("points")) {
    std::vector<Point> outline;
    for (const Json& pair : value["points"]) outline.push_back(percent_point(pair.at(0), pair.at(1)));
    return outline.empty() ? Box{} : bounds_of(outline);
  }
  if (!value.contains("x")) return {};
  const Point at = percent_point(value["x"], value.at("y"));
  if (value.contains("radiusX")) {
    const Point radii = percent_point(value["radiusX"], value.at("radiusY"));
    return turned_in_pixels({at.x - radii.x, at.y - radii.y, 2 * radii.x, 2 * radii.y}, value, at, size);
  }
  if (!value.contains("height")) return Box{at.x, at.y};
  const Point sides = percent_point(value.at("width"), value["height"]);
  return turned_in_pixels({at.x, at.y, sides.x, sides.y}, value, at, size);
}

/// Whether a value without a place only answers a question, as opposed to a brush's mask or a video's track.
bool is_answer(const Json& value) {
  constexpr std::array answers{"choices", "text",     "taxonomy", "rating",
                               "number",  "datetime", "ranker",   "from_id"};
  const bool has_hidden_shape =
      value.contains("rle") || value.contains("sequence") || value.contains("vertices");
  return !has_hidden_shape &&
         std::ranges::any_of(answers, [&](const char* key) { return value.contains(key); });
}

/// Gathers one photo's results. A region comes once for each control that describes it, always under one id.
class RegionReader {
 public:
  explicit RegionReader(Photo& photo) : photo_(photo) {}

  void take(const Json& result) {
    const Json& value = result.contains("value") ? result["value"] : result;
    if (result.contains("original_width"))
      photo_.size = {side(result, "original_width"), side(result, "original_height")};
    const std::optional<Box> box = region_bounds(value, photo_.size);
    if (!box && is_answer(value)) return;
    if (!box)
      refuse(fmt::format("it has a '{}' whose bounds cannot be read", result.value("type", "region")));
    // JSON-MIN has no ids, so there a region is known by its place.
    const std::string id = result.contains("id")
                               ? result["id"].dump()
                               : fmt::format("{} {} {} {}", box->x, box->y, box->width, box->height);
    const auto [known, is_new] = places_.try_emplace(id, regions_.size());
    if (is_new)
      regions_.push_back(
          {.face = {.box = *box, .kind = ""}, .parent = result.value("parentID", Json()).dump()});
    Face& face = regions_[known->second].face;
    if (face.box != *box) face.box = union_of(face.box, *box);
    describe(face, result, value);
  }

  bool is_empty() const { return regions_.empty(); }

  /// Key points come last, since they may belong to any of the shapes.
  void finish() {
    std::map<std::size_t, std::map<std::string, Point>> named_points;
    std::vector<Face> loose_points;
    for (Region& region : regions_) {
      if (region.face.kind.empty()) region.face.kind = "face";
      if (!region.is_point()) continue;
      const Point point{region.face.box.x, region.face.box.y};
      const auto parent = places_.find(region.parent);
      if (parent != places_.end() && !regions_[parent->second].is_point() &&
          !is_named_face(region.face.kind)) {
        named_points[parent->second][region.face.kind] = point;
      } else {
        loose_points.emplace_back(region.face).points = {point};
      }
    }
    for (const auto& [place, named] : named_points) regions_[place].face.points = in_order(named);
    for (Region& region : regions_) {
      if (!region.is_point()) photo_.faces.push_back(std::move(region.face));
    }
    for (Face& point : loose_points) add_points(photo_.faces, std::move(point));
  }

 private:
  struct Region {
    Face face;
    std::string parent;  ///< The id of the region that it is a part of.

    bool is_point() const { return face.box.width == 0 && face.box.height == 0; }
  };

  /// Of several labels on one region, "face" counts.
  static void describe(Face& face, const Json& result, const Json& value) {
    for (const auto& [key, names] : value.items()) {
      if (!key.ends_with("labels")) continue;
      for (const Json& name : names) {
        if (face.kind.empty() || is_named_face(name.get<std::string>())) face.kind = name.get<std::string>();
      }
    }
    if (const std::optional<float> score = member<float>(result, "score")) face.score = score;
    if (const Json::json_pointer name("/meta/text/0"); result.contains(name))
      face.person = result[name].get<std::string>();
  }

  /// Nothing, unless they are all named as we write them.
  static std::vector<Point> in_order(const std::map<std::string, Point>& named) {
    std::vector<Point> points;
    for (std::size_t i = 0; i < named.size(); ++i) {
      const auto point = named.find(point_name(i, named.size()));
      if (point == named.end()) return {};
      points.push_back(point->second);
    }
    return points;
  }

  Photo& photo_;
  std::vector<Region> regions_;
  std::map<std::string, std::size_t> places_;  ///< In `regions_`, by id.
};

/// The last of a task's annotations or predictions that was not cancelled, or null.
const Json* latest_attempt(const Json& task, const char* key) {
  if (!task.contains(key)) return nullptr;
  const auto attempt = std::find_if(task[key].rbegin(), task[key].rend(), [](const Json& it) {
    return it.is_object() && !member<bool>(it, "was_cancelled").value_or(false);
  });
  return attempt == task[key].rend() ? nullptr : &*attempt;
}

void read_full_task(const Json& task, Photo& photo) {
  const Json* attempt = latest_attempt(task, task.contains("completions") ? "completions" : "annotations");
  if (attempt == nullptr) {
    attempt = latest_attempt(task, "predictions");
    if (attempt == nullptr) refuse("nobody has labelled it");
    photo.may_lack_faces = member<std::string>(*attempt, "model_version") != trusted_model_version;
  }
  RegionReader reader(photo);
  for (const Json& result : attempt->at("result")) reader.take(result);
  reader.finish();
}

/// Its fields are the task's data and its results, mixed. Regions are known by the picture's size in them.
void read_short_task(const Json& task, Photo& photo) {
  RegionReader reader(photo);
  for (const Json& field : task) {
    for (std::size_t i = 0; field.is_array() && i < field.size(); ++i) {
      const Json& value = field[i];
      if (value.contains("original_width") || value.contains("x") || value.contains("points") ||
          value.contains("sequence"))
        reader.take(value);
    }
  }
  if (reader.is_empty() && !task.value("annotation_id", Json()).is_number()) refuse("nobody has labelled it");
  reader.finish();
}

Photo read_task(const Json& task) {
  const bool is_short = !task.contains("data");
  const Json& data = is_short ? task : task["data"];
  const auto names_a_picture = [](const Json& value) {
    return value.is_string() &&
           image::format_of_extension(extension_of(photo_at(value.get<std::string>()).file));
  };
  const auto url =
      data.contains("image") ? data.find("image") : std::find_if(data.begin(), data.end(), names_a_picture);
  if (url == data.end()) refuse("a task names no picture");
  Photo photo = photo_at(url->get<std::string>());
  if (photo.file.empty()) refuse("a task names no picture");
  photo.in_fractions = true;
  read_or_blame(photo, [&] { is_short ? read_short_task(task, photo) : read_full_task(task, photo); });
  const auto names_another = [&](const Json& value) {
    return names_a_picture(value) && !photo_at(value.get<std::string>()).file.ends_with(file_of(photo.file));
  };
  if (!data.contains("image") && std::any_of(data.begin(), data.end(), names_another))
    photo.fault = "its task has several pictures, and none is called 'image'";
  return photo;
}

}  // namespace

std::vector<Photo> read_label_studio(std::string_view text) {
  // A cloud storage's files hold one task each, without a list around it.
  const std::size_t start = text.find_first_of("[{");
  const int level = start != std::string_view::npos && text[start] == '{' ? 0 : 1;
  std::vector<Photo> photos;
  const Json rest = for_each_entry(
      text, "Label Studio", level,
      [&](const std::string& /*section*/, const Json& task) { photos.push_back(read_task(task)); });
  if (!rest.empty()) refuse("it is not Label Studio JSON, which is a list of tasks");
  return photos;
}

}  // namespace facemill::labels
