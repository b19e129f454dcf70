// XMP's data model on an XML tree. The same value can be spelled in several ways, and with any prefixes.
#pragma once

#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace facemill::labels::rdf {

struct Namespace {
  std::string_view uri;
  std::string_view prefix;  ///< The usual one, for writing.
};

struct Name {
  Namespace space;
  std::string_view local;
};

/// A packet, which is written again with all that it held.
class Packet {
 public:
  /// Blank text gives an empty packet. Throws InputError.
  explicit Packet(std::string_view text);

  /// The photo's property of this name; empty if there is none.
  pugi::xml_node find(Name name) const;
  /// The same, but makes an element if there is none.
  pugi::xml_node require(Name name);
  std::string text();

 private:
  pugi::xml_document document_;
  pugi::xml_node graph_;
};

/// A structure's field that is an element; empty if there is none.
pugi::xml_node field_of(pugi::xml_node structure, Name name);
/// A structure's simple field, whether it is an attribute or an element.
std::string_view text_of(pugi::xml_node structure, Name name);
/// The items of a list.
std::vector<pugi::xml_node> items_of(pugi::xml_node list);

/// Adds a field to a structure, or makes one of an empty element.
pugi::xml_node add_field(pugi::xml_node structure, Name name, std::string_view text = {});
/// Adds an item to a list, or makes one of an empty element.
pugi::xml_node add_item(pugi::xml_node list, std::string_view text = {});
/// Removes an element with its line.
void remove(pugi::xml_node node);

}  // namespace facemill::labels::rdf
