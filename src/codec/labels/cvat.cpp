#include <fmt/format.h>
#include <pugixml.hpp>

#include <map>
#include <numbers>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "codec/labels/labels.h"
#include "core/boxes.h"
#include "core/text.h"

namespace facemill::labels {
namespace {

using Node = pugi::xml_node;

// Every frame gets a Photo with the video's name, however short the file is.
constexpr int max_frames = 1'000'000;
constexpr std::size_t max_video_name_bytes = 1024;

constexpr std::string_view head = R"(<?xml version="1.0" encoding="utf-8"?>
<annotations>
<version>1.1</version>
<meta><task><mode>annotation</mode><labels><label><name>face</name><attributes>
<attribute><name>person</name><mutable>False</mutable><input_type>text</input_type><default_value/><values/></attribute>
<attribute><name>keep</name><mutable>False</mutable><input_type>checkbox</input_type><default_value>false</default_value><values>false</values></attribute>
</attributes></label></labels></task></meta>
)";

void add_all(Node node, std::initializer_list<std::pair<const char*, std::string>> attributes) {
  for (const auto& [name, value] : attributes) node.append_attribute(name) = value.c_str();
}

std::string spelled(float value) { return fmt::format("{}", rounded(value)); }

Node add_shape(Node image, const char* shape, std::size_t group) {
  const Node node = image.append_child(shape);
  add_all(node, {{"label", "face"},
                 {"source", "auto"},
                 {"occluded", "0"},
                 {"z_order", "0"},
                 {"group_id", std::to_string(group)}});
  return node;
}

void add_attribute(Node shape, const char* name, const std::string& value) {
  const Node attribute = shape.append_child("attribute");
  add_all(attribute, {{"name", name}});
  attribute.text() = value.c_str();
}

void add_face(Node image, const Face& face, std::size_t group) {
  const Box& box = face.box;
  const Node shape = add_shape(image, "box", group);
  add_all(shape, {{"xtl", spelled(box.x)},
                  {"ytl", spelled(box.y)},
                  {"xbr", spelled(box.x + box.width)},
                  {"ybr", spelled(box.y + box.height)}});
  add_attribute(shape, "person", face.person);
  add_attribute(shape, "keep", face.keep ? "true" : "false");
  std::string points;
  for (const Point point : face.points)
    points += fmt::format("{}{},{}", points.empty() ? "" : ";", spelled(point.x), spelled(point.y));
  if (!points.empty()) add_all(add_shape(image, "points", group), {{"points", points}});
}

float coordinate(std::string_view text) {
  const std::optional<float> value = parse_number(text, -1e9F, 1e9F);
  if (!value) refuse(fmt::format("'{}' is no coordinate", text));
  return *value;
}

std::vector<Point> points_of(Node shape) {
  std::vector<Point> points;
  for (const std::string_view pair : split(shape.attribute("points").value(), ';')) {
    const std::vector<std::string_view> both = split(pair, ',');
    points.push_back({coordinate(both.front()), coordinate(both.size() == 2 ? both[1] : pair)});
  }
  return points;
}

/// Nothing for a shape that outlines no area.
std::optional<Face> read_face(Node shape, std::string_view kind) {
  const auto at = [&](const char* name) { return coordinate(shape.attribute(name).value()); };
  const std::string_view name = shape.name();
  Face face{.kind = std::string(kind)};
  if (name == "box") {
    face.box = {at("xtl"), at("ytl"), at("xbr") - at("xtl"), at("ybr") - at("ytl")};
  } else if (name == "ellipse") {
    face.box = {at("cx") - at("rx"), at("cy") - at("ry"), 2 * at("rx"), 2 * at("ry")};
  } else if (name == "mask") {
    face.box = {at("left"), at("top"), at("width"), at("height")};
  } else if (name == "polygon") {
    face.box = bounds_of(points_of(shape));
  } else {
    return {};
  }
  if (!shape.attribute("rotation").empty() && at("rotation") != 0) {
    const Point centre = face.box.centre();
    face.box = bounds_of(
        corners_of(face.box, Affine::translation(centre) *
                                 Affine::rotation(at("rotation") * std::numbers::pi_v<float> / 180) *
                                 Affine::translation(centre * -1)));
  }
  face.person = shape.find_child_by_attribute("attribute", "name", "person").text().get();
  face.keep = shape.find_child_by_attribute("attribute", "name", "keep").text().as_bool();
  return face;
}

Photo read_image(Node image) {
  Photo photo{image.attribute("name").value(),
              {image.attribute("width").as_int(), image.attribute("height").as_int()}};
  std::map<int, std::size_t> groups;
  for (const Node shape : image.children()) {
    std::optional<Face> face = read_face(shape, shape.attribute("label").value());
    if (face && shape.attribute("group_id").as_int() != 0)
      groups[shape.attribute("group_id").as_int()] = photo.faces.size();
    if (face) photo.faces.push_back(std::move(*face));
  }
  for (const Node shape : image.children("points")) {
    const auto group = groups.find(shape.attribute("group_id").as_int());
    if (group != groups.end()) photo.faces[group->second].points = points_of(shape);
    if (group == groups.end()) attach_points(photo.faces, points_of(shape), shape.attribute("label").value());
  }
  return photo;
}

/// The form for video lists each track's shape in every frame.
std::vector<Photo> read_clip(Node root) {
  const auto about = [&](const char* path) { return root.select_node(path).node().text(); };
  const int last_frame = about("meta/*/stop_frame").as_int(-1);
  if (about("meta//source").empty() || last_frame < 0)
    refuse("it has tracks, but does not name their video and its frames");
  if (last_frame >= max_frames) refuse(fmt::format("its video may have {} frames at most", max_frames));
  const int frames = last_frame + 1;
  const Photo clip{
      about("meta//source").get(),
      {about("meta//original_size/width").as_int(), about("meta//original_size/height").as_int()}};
  if (clip.file.size() > max_video_name_bytes)
    refuse(fmt::format("its video's name may have {} bytes at most", max_video_name_bytes));
  std::vector<Photo> photos(frames, clip);
  for (int frame = 0; frame < frames; ++frame) photos[frame].frame = frame;
  for (const Node track : root.children("track")) {
    for (const Node shape : track.children()) {
      std::optional<Face> face = read_face(shape, track.attribute("label").value());
      if (!face || shape.attribute("outside").as_bool()) continue;
      const int frame = shape.attribute("frame").as_int(-1);
      if (frame < 0 || frame >= frames) refuse(fmt::format("a track is in frame {}, of {}", frame, frames));
      face->track = track.attribute("id").as_int();
      photos[frame].faces.push_back(std::move(*face));
    }
  }
  return photos;
}

}  // namespace

void write_cvat(const DataSet& set, const Sink& out) {
  out(head);
  for (std::size_t i = 0; i < set.photos.size(); ++i) {
    const Photo& photo = set.photos[i];
    pugi::xml_document document;
    const Node image = document.append_child("image");
    add_all(image, {{"id", std::to_string(i)},
                    {"name", photo.file},
                    {"width", std::to_string(photo.size.width)},
                    {"height", std::to_string(photo.size.height)}});
    for (std::size_t k = 0; k < photo.faces.size(); ++k) add_face(image, photo.faces[k], k + 1);
    std::ostringstream text;
    image.print(text, "  ");
    out(text.str());
  }
  out("</annotations>\n");
}

std::vector<Photo> read_cvat(std::string_view text) {
  pugi::xml_document document;
  if (const pugi::xml_parse_result result = document.load_buffer(text.data(), text.size()); !result)
    refuse(fmt::format("it is not XML at byte {}: {}", result.offset, result.description()));
  const Node root = document.child("annotations");
  if (!root) refuse("it is not CVAT's XML, which has <annotations>");
  if (!root.child("track").empty()) return read_clip(root);
  std::vector<Photo> photos;
  for (const Node image : root.children("image")) photos.push_back(read_image(image));
  return photos;
}

}  // namespace facemill::labels
