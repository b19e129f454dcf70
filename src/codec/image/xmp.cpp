#include "codec/image/xmp.h"

#include <pugixml.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "codec/image/exif.h"
#include "core/text.h"

namespace facemill::image {

namespace {

constexpr const char* rdf_namespace = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
constexpr const char* dublin_core_namespace = "http://purl.org/dc/elements/1.1/";
constexpr const char* panorama_namespace = "http://ns.google.com/photos/1.0/panorama/";

/// The shape of the sphere, and where a viewer starts. Not when, where or with what it was taken.
constexpr std::array<std::string_view, 14> panorama_properties{"ProjectionType",
                                                               "UsePanoramaViewer",
                                                               "FullPanoWidthPixels",
                                                               "FullPanoHeightPixels",
                                                               "CroppedAreaImageWidthPixels",
                                                               "CroppedAreaImageHeightPixels",
                                                               "CroppedAreaLeftPixels",
                                                               "CroppedAreaTopPixels",
                                                               "PoseHeadingDegrees",
                                                               "PosePitchDegrees",
                                                               "PoseRollDegrees",
                                                               "InitialViewHeadingDegrees",
                                                               "InitialViewPitchDegrees",
                                                               "InitialHorizontalFOVDegrees"};

class Reader : public pugi::xml_tree_walker {
 public:
  explicit Reader(Metadata& metadata) : metadata_(metadata) {}

  /// A property is an attribute or an element, and one in several languages has the default first.
  bool for_each(pugi::xml_node& node) override {
    for (const pugi::xml_attribute attribute : node.attributes()) {
      const std::string_view name = attribute.name();
      if (name.starts_with("xmlns:")) namespaces_[name.substr(6)] = attribute.value();
    }
    for (const pugi::xml_attribute attribute : node.attributes()) take(attribute.name(), attribute.value());
    const pugi::xml_node first_item = node.first_child().first_child();
    take(node.name(), (first_item.empty() ? node : first_item).child_value());
    return true;
  }

 private:
  void take(std::string_view name, std::string_view value) {
    const auto space = namespaces_.find(name.substr(0, name.find(':')));
    if (space == namespaces_.end() || value.empty()) return;
    const std::string_view property = name.substr(name.find(':') + 1);
    if (space->second == panorama_namespace) {
      constexpr std::size_t longest = 32;
      if (value.size() <= longest &&
          std::count(panorama_properties.begin(), panorama_properties.end(), property) != 0)
        metadata_.panorama.emplace(property, as_utf8(value));
    } else if (space->second == dublin_core_namespace) {
      // Cameras fill EXIF's with their own names.
      if (property == "description") metadata_.caption.clear();
      if (property == "description") offer_caption(metadata_, value);
      if (property == "rights") add_text(metadata_.copyright, copyright_tag, value);
      if (property == "creator") add_text(metadata_.copyright, artist_tag, value);
    }
  }

  Metadata& metadata_;
  std::map<std::string_view, std::string_view> namespaces_;
};

}  // namespace

void read_xmp(ByteView packet, Info& info) {
  constexpr std::size_t longest = 1U << 20U;
  pugi::xml_document document;
  if (packet.empty() || packet.size() > longest || !document.load_buffer(packet.data(), packet.size()))
    return;
  info.xmp.assign(packet.begin(), packet.end());
  Reader reader(info.metadata);
  document.traverse(reader);
}

Bytes write_xmp(const Metadata& metadata) {
  if (metadata.caption.empty() && metadata.panorama.empty()) return {};
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("x:xmpmeta");
  root.append_attribute("xmlns:x") = "adobe:ns:meta/";
  pugi::xml_node graph = root.append_child("rdf:RDF");
  graph.append_attribute("xmlns:rdf") = rdf_namespace;
  pugi::xml_node photo = graph.append_child("rdf:Description");
  photo.append_attribute("rdf:about") = "";
  photo.append_attribute("xmlns:dc") = dublin_core_namespace;
  photo.append_attribute("xmlns:GPano") = panorama_namespace;
  for (const auto& [name, value] : metadata.panorama)
    photo.append_attribute(("GPano:" + name).c_str()) = value.c_str();
  if (!metadata.caption.empty()) {
    pugi::xml_node text = photo.append_child("dc:description").append_child("rdf:Alt").append_child("rdf:li");
    text.append_attribute("xml:lang") = "x-default";
    text.text() = metadata.caption.c_str();
  }
  std::ostringstream packet;
  packet << "<?xpacket begin=\"\uFEFF\" id=\"W5M0MpCehiHzreSzNTczkc9d\"?>";
  document.save(packet, "", pugi::format_raw | pugi::format_no_declaration);
  packet << "<?xpacket end=\"w\"?>";
  return {packet.view().begin(), packet.view().end()};
}

Panorama scaled(Panorama panorama, float scale) {
  for (auto& [name, value] : panorama) {
    const std::optional<float> pixels = parse_number(value, -1e7F, 1e7F);
    if (name.ends_with("Pixels") && pixels) value = std::to_string(std::lround(*pixels * scale));
  }
  return panorama;
}

}  // namespace facemill::image
