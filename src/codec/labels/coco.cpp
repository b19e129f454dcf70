#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "codec/labels/json.h"
#include "core/boxes.h"

namespace facemill::labels {
namespace {

constexpr int face_category = 1;
constexpr std::string_view own_beginning =
    R"({"info":{"description":"Made by facemill"},"licenses":[],"images":[)";

Json face_annotation(const Face& face, Size size, std::size_t points) {
  const Box& box = face.box;
  Json annotation{{"category_id", face_category},
                  {"iscrowd", 0},
                  {"area", rounded(box.area())},
                  {"segmentation", Json::array()},
                  {"bbox", {rounded(box.x), rounded(box.y), rounded(box.width), rounded(box.height)}}};
  if (face.score) annotation["score"] = rounded(*face.score);
  if (!face.person.empty()) annotation["attributes"]["person"] = face.person;
  if (face.keep) annotation["attributes"]["keep"] = true;
  if (face.track) annotation["attributes"]["track_id"] = *face.track;
  if (points == 0) return annotation;
  std::vector<double> triples(3 * points);
  int seen = 0;
  for (std::size_t k = 0; k < face.points.size(); ++k) {
    if (!is_inside(face.points[k], size)) continue;
    std::ranges::copy(std::array{rounded(face.points[k].x), rounded(face.points[k].y), 2.}, &triples[3 * k]);
    ++seen;
  }
  annotation["keypoints"] = triples;
  annotation["num_keypoints"] = seen;
  return annotation;
}

/// COCO's own packing: five bits a character, and from the fourth run on the difference to the last but one.
std::string packed(const std::vector<Index>& runs) {
  std::string text;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    Index rest = runs[i] - (i > 2 ? runs[i - 2] : 0);
    for (bool more = true; more;) {
      const Index bits = rest & 31;
      rest >>= 5;
      more = rest != ((bits & 16) != 0 ? -1 : 0);
      text += static_cast<char>('0' + bits + (more ? 32 : 0));
    }
  }
  return text;
}

Json mask_annotation(const Mask& mask, Size size, std::size_t category) {
  Index at = 0, area = 0, left = size.width, right = 0, top = size.height, bottom = 0;
  for (std::size_t i = 0; i < mask.runs.size(); at += mask.runs[i++]) {
    if (i % 2 == 0) continue;
    const Index last = at + mask.runs[i] - 1;
    const bool wraps = at / size.height != last / size.height;
    area += mask.runs[i];
    left = std::min(left, at / size.height);
    right = last / size.height + 1;
    top = std::min(top, wraps ? 0 : at % size.height);
    bottom = std::max(bottom, wraps ? size.height : last % size.height + 1);
  }
  return {{"category_id", category},
          {"iscrowd", 0},
          {"area", area},
          {"bbox", {left, top, right - left, bottom - top}},
          {"segmentation", {{"size", {size.height, size.width}}, {"counts", packed(mask.runs)}}}};
}

Json categories(const std::map<std::string, std::size_t>& of_masks, std::size_t points) {
  Json face{{"id", face_category}, {"name", "face"}, {"supercategory", ""}};
  if (points != 0) face["skeleton"] = Json::array();
  for (std::size_t k = 0; k < points; ++k) face["keypoints"].push_back(point_name(k, points));
  Json all = Json::array({face});
  for (const auto& [kind, id] : of_masks) all.push_back({{"id", id}, {"name", kind}, {"supercategory", ""}});
  return all;
}

std::vector<Point> labelled_keypoints(const Json& triples) {
  std::vector<Point> points;
  for (std::size_t i = 0; i + 2 < triples.size(); i += 3) {
    if (number(triples[i + 2]) > 0) points.push_back({number(triples[i]), number(triples[i + 1])});
  }
  return points;
}

/// Some tools write an empty `bbox`, or none, beside outlines or points. The result may have no area.
Box annotation_bounds(const Json& annotation, std::vector<Point> points) {
  if (const Json box = annotation.value("bbox", Json()); !box.empty()) {
    const Box given{number(box.at(0)), number(box.at(1)), number(box.at(2)), number(box.at(3))};
    if (given.area() != 0) return given;
  }
  const auto outlines = annotation.find("segmentation");
  for (std::size_t k = 0; outlines != annotation.end() && outlines->is_array() && k < outlines->size(); ++k) {
    const Json& outline = outlines->at(k);
    for (std::size_t i = 0; i < outline.size(); i += 2)
      points.push_back({number(outline.at(i)), number(outline.at(i + 1))});
  }
  return points.empty() ? Box{} : bounds_of(points);
}

Face read_annotation(const Json& annotation) {
  const Json triples = annotation.value("keypoints", Json());
  Face face{.points = labelled_keypoints(triples)};
  const Json& attributes = annotation.contains("attributes") ? annotation["attributes"] : annotation;
  const Box box = annotation_bounds(annotation, face.points);
  face.box = turned_bounds(box, checked(member<double>(attributes, "rotation").value_or(0)), box.centre());
  face.score = member<float>(annotation.contains("score") ? annotation : attributes, "score");
  face.person = member<std::string>(attributes, "person").value_or("");
  face.keep = attributes.contains("keep") && attributes["keep"] == true;
  face.track = member<int>(attributes, "track_id");
  if (3 * face.points.size() != triples.size()) face.points = {};
  return face;
}

/// Gathers a file's entries, whose sections come in any order. Ids are kept as their JSON text.
class CocoReader {
 public:
  explicit CocoReader(std::string_view text) : is_ours_(text.starts_with(own_beginning)) {}

  void take(const std::string& section, const Json& entry) {
    if (section == "images") take_image(entry);
    if (section == "categories") kinds_[entry.at("id").dump()] = entry.at("name").get<std::string>();
    if (section != "annotations" || is_own_mask(entry)) return;
    Photo& photo = by_id_[entry.at("image_id").dump()].photo;
    read_or_blame(photo, [&] {
      const std::string category = entry.at("category_id").dump();
      photo.faces.emplace_back(read_annotation(entry)).kind = category;
    });
  }

  /// `rest` is the file without its entries.
  std::vector<Photo> finish(const Json& rest) {
    if (!rest.contains("images") || !rest["images"].is_array() || !rest["images"].empty())
      refuse("it is not COCO JSON, which has a list of images");
    const bool is_labelled = rest.contains("annotations") && rest["annotations"] == Json::array();
    std::vector<Photo> photos(image_count_);
    while (!by_id_.empty()) {
      const auto node = by_id_.extract(by_id_.begin());
      auto& [photo, place] = node.mapped();
      if (!place) refuse("an annotation is of the unknown image " + node.key());
      if (!is_labelled) photo.fault = "the file has no list of annotations";
      for (Face& face : photo.faces) name_category(face, photo);
      photos[*place] = std::move(photo);
    }
    return photos;
  }

 private:
  struct Listed {
    Photo photo;
    std::optional<std::size_t> place;  ///< Among the file's images, once that entry has come.
  };

  /// What a segmenter found is no face. In our own files, those entries alone have run lengths.
  bool is_own_mask(const Json& annotation) const {
    return is_ours_ && annotation.at("category_id") != face_category && annotation.contains("segmentation") &&
           annotation["segmentation"].is_object();
  }

  void take_image(const Json& image) {
    auto& [photo, place] = by_id_[image.at("id").dump()];
    if (place) refuse("two images have the id " + image["id"].dump());
    place = image_count_++;
    photo.file = image.at("file_name").get<std::string>();
    photo.size = {side(image, "width"), side(image, "height")};
    photo.may_lack_faces = image.contains("search") && image["search"] == "normal";
  }

  void name_category(Face& face, Photo& photo) const {
    const auto kind = kinds_.find(face.kind);
    if (kind == kinds_.end()) photo.fault = "an annotation is of the unknown category " + face.kind;
    if (kind != kinds_.end()) face.kind = kind->second;
  }

  bool is_ours_;
  std::map<std::string, Listed> by_id_;
  std::map<std::string, std::string> kinds_;
  std::size_t image_count_ = 0;
};

}  // namespace

void write_coco(const DataSet& set, const Sink& out) {
  out(own_beginning);
  for (std::size_t i = 0; i < set.photos.size(); ++i) {
    const Photo& photo = set.photos[i];
    Json image{
        {"id", i + 1}, {"file_name", photo.file}, {"width", photo.size.width}, {"height", photo.size.height}};
    if (photo.may_lack_faces) image["search"] = "normal";
    out((i == 0 ? "\n" : ",\n") + image.dump());
  }
  out("\n],\"annotations\":[");
  std::map<std::string, std::size_t> mask_categories;
  std::size_t count = 0;
  for (std::size_t i = 0; i < set.photos.size(); ++i) {
    const Photo& photo = set.photos[i];
    const auto put = [&](Json annotation) {
      annotation["id"] = ++count;
      annotation["image_id"] = i + 1;
      out((count == 1 ? "\n" : ",\n") + annotation.dump());
    };
    for (const Face& face : photo.faces) put(face_annotation(face, photo.size, set.points));
    for (const Mask& mask : photo.masks)
      put(mask_annotation(mask, photo.size,
                          mask_categories.emplace(mask.kind, mask_categories.size() + 2).first->second));
  }
  out("\n],\"categories\":" + categories(mask_categories, set.points).dump() + "}\n");
}

std::vector<Photo> read_coco(std::string_view text) {
  CocoReader reader(text);
  return reader.finish(for_each_entry(text, "COCO", 2, std::bind_front(&CocoReader::take, &reader)));
}

}  // namespace facemill::labels
