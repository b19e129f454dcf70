#include "codec/labels/xmp_regions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "codec/labels/rdf.h"
#include "core/boxes.h"
#include "core/error.h"
#include "core/text.h"

namespace facemill::labels {
namespace {

constexpr rdf::Namespace mwg{"http://www.metadataworkinggroup.com/schemas/regions/", "mwg-rs"};
constexpr rdf::Namespace area_fields{"http://ns.adobe.com/xmp/sType/Area#", "stArea"};
constexpr rdf::Namespace size_fields{"http://ns.adobe.com/xap/1.0/sType/Dimensions#", "stDim"};
constexpr rdf::Namespace microsoft{"http://ns.microsoft.com/photo/1.2/", "MP"};
constexpr rdf::Namespace microsoft_list{"http://ns.microsoft.com/photo/1.2/t/RegionInfo#", "MPRI"};
constexpr rdf::Namespace microsoft_region{"http://ns.microsoft.com/photo/1.2/t/Region#", "MPReg"};
constexpr rdf::Namespace own_fields{"urn:facemill:xmp/1/", "facemill"};

constexpr rdf::Name regions_name{mwg, "Regions"};
constexpr rdf::Name region_list_name{mwg, "RegionList"};
/// Notes what we wrote into a region. One that says something else by now has become its editor's.
constexpr rdf::Name written_name{own_fields, "Written"};
constexpr rdf::Name own_keywords_name{own_fields, "Keywords"};

struct KeywordList {
  rdf::Name name;
  std::string_view branch;  ///< What precedes a person. Its last character separates the levels.
};

constexpr std::array<KeywordList, 3> keyword_lists{
    {{{{"http://purl.org/dc/elements/1.1/", "dc"}, "subject"}, ""},
     {{{"http://ns.adobe.com/lightroom/1.0/", "lr"}, "hierarchicalSubject"}, "People|"},
     {{{"http://www.digikam.org/ns/1.0/", "digiKam"}, "TagsList"}, "People/"}}};

float fraction_of(std::string_view text, std::string_view person) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c == ' ' || c == '\n' || c == '\t' || c == '+'; });
  const std::optional<float> value = parse_number(digits, -1.F, 2.F);
  if (!value) refuse(fmt::format("the region of '{}' has '{}' for a fraction of the picture", person, text));
  return *value;
}

bool is_face(pugi::xml_node region) { return lower_case(rdf::text_of(region, {mwg, "Type"})) == "face"; }

Face mwg_face(pugi::xml_node region) {
  const std::string_view person = rdf::text_of(region, {mwg, "Name"});
  const auto number = [&](std::string_view field) {
    return fraction_of(rdf::text_of(rdf::field_of(region, {mwg, "Area"}), {area_fields, field}), person);
  };
  const float width = number("w"), height = number("h");
  return {.box = {number("x") - width / 2, number("y") - height / 2, width, height},
          .person = std::string(person)};
}

/// A name without a place, which both kinds of list allow, marks no face.
std::optional<std::vector<Face>> faces_in(const rdf::Packet& packet) {
  const pugi::xml_node regions = packet.find(regions_name);
  const pugi::xml_node others = packet.find({microsoft, "RegionInfo"});
  if (regions.empty() && others.empty()) return {};
  std::vector<Face> faces;
  for (const pugi::xml_node region : rdf::items_of(rdf::field_of(regions, region_list_name))) {
    const bool has_place = !rdf::text_of(rdf::field_of(region, {mwg, "Area"}), {area_fields, "w"}).empty();
    if (has_place && is_face(region)) faces.push_back(mwg_face(region));
  }
  if (!faces.empty()) return faces;
  for (const pugi::xml_node region : rdf::items_of(rdf::field_of(others, {microsoft_list, "Regions"}))) {
    const std::string_view person = rdf::text_of(region, {microsoft_region, "PersonDisplayName"});
    const std::string_view rectangle = rdf::text_of(region, {microsoft_region, "Rectangle"});
    if (rectangle.empty()) continue;
    const std::vector<std::string_view> numbers = split(rectangle, ',');
    if (numbers.size() != 4)
      refuse(fmt::format("the region of '{}' is '{}', and not four numbers", person, rectangle));
    const auto number = [&](int i) { return fraction_of(numbers[i], person); };
    faces.push_back({.box = {number(0), number(1), number(2), number(3)}, .person = std::string(person)});
  }
  return faces;
}

std::string summary_of(const Face& face) {
  return fmt::format("{:.3f} {:.3f} {}", face.box.centre().x, face.box.centre().y, face.person);
}

pugi::xml_node add_region(rdf::Packet& packet, const Face& face, Size stored_size) {
  const pugi::xml_node regions = packet.require(regions_name);
  if (rdf::field_of(regions, {mwg, "AppliedToDimensions"}).empty()) {
    const pugi::xml_node size = rdf::add_field(regions, {mwg, "AppliedToDimensions"});
    rdf::add_field(size, {size_fields, "w"}, std::to_string(stored_size.width));
    rdf::add_field(size, {size_fields, "h"}, std::to_string(stored_size.height));
    rdf::add_field(size, {size_fields, "unit"}, "pixel");
  }
  const pugi::xml_node list = rdf::field_of(regions, region_list_name);
  const pugi::xml_node region =
      rdf::add_item(list.empty() ? rdf::add_field(regions, region_list_name) : list);
  rdf::add_field(region, {mwg, "Type"}, "Face");
  if (!face.person.empty()) rdf::add_field(region, {mwg, "Name"}, face.person);
  const pugi::xml_node area = rdf::add_field(region, {mwg, "Area"});
  const Point centre = face.box.centre();
  for (const auto& [field, value] :
       {std::pair{"x", centre.x}, {"y", centre.y}, {"w", face.box.width}, {"h", face.box.height}})
    rdf::add_field(area, {area_fields, field}, fmt::format("{:.6f}", value));
  rdf::add_field(area, {area_fields, "unit"}, "normalized");
  return region;
}

/// Returns whether it was new.
bool add_keyword(rdf::Packet& packet, rdf::Name list, std::string_view keyword) {
  const auto is_it = [&](pugi::xml_node item) { return item.child_value() == keyword; };
  if (std::ranges::any_of(rdf::items_of(packet.find(list)), is_it)) return false;
  rdf::add_item(packet.require(list), keyword);
  return true;
}

void add_keywords(rdf::Packet& packet, const std::string& person) {
  for (const auto& [list, branch] : keyword_lists) {
    // The name would fall into two levels.
    if (!branch.empty() && person.find(branch.back()) != std::string::npos) continue;
    const std::string keyword = std::string(branch) + person;
    if (add_keyword(packet, list, keyword)) add_keyword(packet, own_keywords_name, keyword);
  }
}

void remove_own_marks(rdf::Packet& packet) {
  for (const pugi::xml_node region :
       rdf::items_of(rdf::field_of(packet.find(regions_name), region_list_name))) {
    const std::string_view written = rdf::text_of(rdf::field_of(region, {mwg, "Extensions"}), written_name);
    if (!written.empty() && written == summary_of(mwg_face(region))) rdf::remove(region);
  }
  std::set<std::string> ours;
  for (const pugi::xml_node item : rdf::items_of(packet.find(own_keywords_name)))
    ours.insert(item.child_value());
  rdf::remove(packet.find(own_keywords_name));
  // Somebody may have confirmed a name in another program, which has made the region its own.
  for (const Face& face : faces_in(packet).value_or(std::vector<Face>())) {
    for (const KeywordList& list : keyword_lists) ours.erase(std::string(list.branch) + face.person);
  }
  for (const KeywordList& list : keyword_lists) {
    for (const pugi::xml_node item : rdf::items_of(packet.find(list.name))) {
      if (!ours.contains(item.child_value())) continue;
      rdf::remove(item);
      if (rdf::items_of(packet.find(list.name)).empty()) rdf::remove(packet.find(list.name));
    }
  }
}

/// A photo manager reads one list of faces or keywords, and prefers MWG's and the sidecar's. So what is in
/// the others is copied first. Returns the faces.
std::vector<Face> gather_others_marks(rdf::Packet& packet, const SidecarUpdate& update) {
  const rdf::Packet photo(update.embedded);
  for (const KeywordList& list : keyword_lists) {
    if (!packet.find(list.name).empty()) continue;
    for (const pugi::xml_node item : rdf::items_of(photo.find(list.name)))
      add_keyword(packet, list.name, item.child_value());
  }
  std::optional<std::vector<Face>> faces = faces_in(packet);
  if (!faces) faces = faces_in(photo).value_or(std::vector<Face>());
  if (std::ranges::none_of(rdf::items_of(rdf::field_of(packet.find(regions_name), region_list_name)),
                           is_face)) {
    for (const Face& face : *faces) add_region(packet, face, update.stored_size);
  }
  return *faces;
}

}  // namespace

std::optional<std::vector<Face>> read_xmp_faces(std::string_view packet) {
  return faces_in(rdf::Packet(packet));
}

Sidecar update_sidecar(const SidecarUpdate& update) {
  rdf::Packet packet(update.sidecar);
  remove_own_marks(packet);
  const std::vector<Face> theirs = gather_others_marks(packet, update);
  Sidecar sidecar;
  for (Face face : update.faces) {
    face.person = as_xml_text(as_utf8(face.person));
    // Programs frame a face very differently, but each box has the other's centre.
    const auto is_same = [&](const Face& other) {
      return contains(face.box, other.box.centre()) && contains(other.box, face.box.centre()) &&
             (face.person.empty() || !other.person.empty());
    };
    const auto marked = std::ranges::find_if(theirs, is_same);
    if (marked == theirs.end()) {
      const pugi::xml_node region = add_region(packet, face, update.stored_size);
      rdf::add_field(rdf::add_field(region, {mwg, "Extensions"}), written_name, summary_of(mwg_face(region)));
      if (!face.person.empty()) add_keywords(packet, face.person);
    } else if (!face.person.empty() && marked->person != face.person) {
      ++sidecar.disputed;
    }
  }
  sidecar.text = packet.text();
  return sidecar;
}

}  // namespace facemill::labels
