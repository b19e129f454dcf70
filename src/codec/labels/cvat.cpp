// Writes CVAT's XML, in its form for images.
#include <fmt/format.h>
#include <pugixml.hpp>

#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include "codec/labels/labels.h"
#include "core/text.h"

namespace facemill::labels {
namespace {

using Node = pugi::xml_node;

constexpr std::string_view cvat_head = R"(<?xml version="1.0" encoding="utf-8"?>
<annotations>
<version>1.1</version>
<meta><task><mode>annotation</mode><labels><label><name>face</name><attributes>
<attribute><name>person</name><mutable>False</mutable><input_type>text</input_type><default_value/><values/></attribute>
<attribute><name>keep</name><mutable>False</mutable><input_type>checkbox</input_type><default_value>false</default_value><values>false</values></attribute>
</attributes></label></labels></task></meta>
)";

void add_all(Node node, std::initializer_list<std::pair<const char*, std::string>> attributes) {
  for (const auto& [name, value] : attributes) node.append_attribute(name) = as_xml_text(value).c_str();
}

std::string xml_number(float value) { return fmt::format("{}", rounded(value)); }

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
  attribute.text() = as_xml_text(value).c_str();
}

void add_face(Node image, const Face& face, std::size_t group) {
  const Box& box = face.box;
  const Node shape = add_shape(image, "box", group);
  add_all(shape, {{"xtl", xml_number(box.x)},
                  {"ytl", xml_number(box.y)},
                  {"xbr", xml_number(box.x + box.width)},
                  {"ybr", xml_number(box.y + box.height)}});
  add_attribute(shape, "person", face.person);
  add_attribute(shape, "keep", face.keep ? "true" : "false");
  std::string points;
  for (const Point point : face.points)
    points += fmt::format("{}{},{}", points.empty() ? "" : ";", xml_number(point.x), xml_number(point.y));
  if (!points.empty()) add_all(add_shape(image, "points", group), {{"points", points}});
}

}  // namespace

std::string as_xml_text(std::string_view text) {
  const std::string characters = as_utf8(text);
  std::string result;
  for (std::string_view rest = characters; !rest.empty(); rest.remove_prefix(utf8_length(rest))) {
    const std::string_view one = rest.substr(0, utf8_length(rest));
    const bool is_control = one < " " && one != "\t" && one != "\n" && one != "\r";
    result += is_control || one == "\uFFFE" || one == "\uFFFF" ? "\uFFFD" : one;
  }
  return result;
}

void write_cvat(const DataSet& set, const Sink& out) {
  out(cvat_head);
  for (std::size_t i = 0; i < set.photos.size(); ++i) {
    const Photo& photo = set.photos[i];
    pugi::xml_document document;
    const Node image = document.append_child("image");
    add_all(image, {{"id", std::to_string(i)},
                    {"name", photo.file},
                    {"width", std::to_string(photo.size.width)},
                    {"height", std::to_string(photo.size.height)}});
    // CVAT drops this attribute, so labels that somebody has corrected there come back without it.
    if (photo.may_lack_faces) add_all(image, {{"search", "normal"}});
    for (std::size_t k = 0; k < photo.faces.size(); ++k) add_face(image, photo.faces[k], k + 1);
    std::ostringstream text;
    image.print(text, "  ");
    out(text.str());
  }
  out("</annotations>\n");
}

}  // namespace facemill::labels
