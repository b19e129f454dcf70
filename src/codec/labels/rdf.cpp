#include "codec/labels/rdf.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "codec/labels/labels.h"

namespace facemill::labels::rdf {
namespace {

constexpr Namespace syntax{"http://www.w3.org/1999/02/22-rdf-syntax-ns#", "rdf"};
constexpr Name description{syntax, "Description"};
constexpr std::string_view empty_packet = R"(<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
 </rdf:RDF>
</x:xmpmeta>
)";
/// Looking for a prefix, and freeing a tree, take time by the depth.
constexpr int deepest = 64;

std::string_view uri_of(pugi::xml_node scope, std::string_view prefix) {
  const std::string declaration = prefix.empty() ? "xmlns" : fmt::format("xmlns:{}", prefix);
  for (; !scope.empty(); scope = scope.parent()) {
    if (const pugi::xml_attribute found = scope.attribute(declaration.c_str())) return found.value();
  }
  return {};
}

bool spells(std::string_view spelled, pugi::xml_node scope, Name name) {
  const std::size_t start = spelled.find(':') + 1;
  return spelled.substr(start) == name.local &&
         uri_of(scope, spelled.substr(0, start == 0 ? 0 : start - 1)) == name.space.uri;
}

pugi::xml_node child_of(pugi::xml_node parent, Name name) {
  return parent.find_child([&](pugi::xml_node child) { return spells(child.name(), child, name); });
}

/// The element that holds a structure's fields.
pugi::xml_node body_of(pugi::xml_node structure) {
  const pugi::xml_node inner = child_of(structure, description);
  return inner.empty() ? structure : inner;
}

pugi::xml_node container_of(pugi::xml_node list) {
  const pugi::xml_node bag = child_of(list, {syntax, "Bag"});
  return bag.empty() ? child_of(list, {syntax, "Seq"}) : bag;
}

/// Declares the usual prefix at `scope`, unless it means this namespace there already.
std::string spelling_at(pugi::xml_node scope, Name name) {
  if (uri_of(scope, name.space.prefix) != name.space.uri)
    scope.append_attribute(fmt::format("xmlns:{}", name.space.prefix).c_str()) =
        std::string(name.space.uri).c_str();
  return fmt::format("{}:{}", name.space.prefix, name.local);
}

bool is_blank(pugi::xml_node node) {
  return node.type() == pugi::node_pcdata &&
         std::string_view(node.value()).find_first_not_of(" \t\r\n") == std::string_view::npos;
}

/// Appends an element on a line of its own.
pugi::xml_node append(pugi::xml_node parent, Name name, std::string_view text = {}) {
  std::string indent = "\n";
  for (pugi::xml_node above = parent.parent(); above != above.root(); above = above.parent()) indent += ' ';
  if (!is_blank(parent.last_child())) parent.append_child(pugi::node_pcdata).set_value(indent.c_str());
  const pugi::xml_node end = parent.last_child();
  parent.insert_child_before(pugi::node_pcdata, end).set_value((indent + ' ').c_str());
  pugi::xml_node child = parent.insert_child_before(pugi::node_element, end);
  child.set_name(spelling_at(child, name).c_str());
  if (!text.empty()) child.text() = std::string(text).c_str();
  return child;
}

struct DepthCheck final : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node& /*node*/) override { return depth() < deepest; }
};

/// pugixml writes ">" bare in an attribute, after which ExifTool loses the later ones. It does escape this
/// character, which no XML has.
struct BracketMarker final : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node& node) override {
    for (pugi::xml_attribute attribute : node.attributes()) {
      std::string value = attribute.value();
      std::ranges::replace(value, '>', '\1');
      attribute = value.c_str();
    }
    return true;
  }
};

}  // namespace

Packet::Packet(std::string_view text) {
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) text = empty_packet;
  // The declaration is left out, since it may name another encoding than the UTF-8 that is written.
  const pugi::xml_parse_result result = document_.load_buffer(
      text.data(), text.size(), (pugi::parse_full | pugi::parse_ws_pcdata) & ~pugi::parse_declaration);
  if (!result) refuse(fmt::format("it is no XML: {} at byte {}", result.description(), result.offset));
  if (DepthCheck check; !document_.traverse(check)) refuse("its elements are nested too deeply");
  graph_ = document_.find_node([](pugi::xml_node node) {
    return spells(node.name(), node, {syntax, "RDF"});
  });
  if (graph_.empty()) refuse("it is no XMP");
}

pugi::xml_node Packet::find(Name name) const {
  for (const pugi::xml_node subject : graph_.children()) {
    if (const pugi::xml_node found = child_of(subject, name)) return found;
  }
  return {};
}

pugi::xml_node Packet::require(Name name) {
  if (const pugi::xml_node found = find(name)) return found;
  pugi::xml_node subject = child_of(graph_, description);
  if (subject.empty()) (subject = append(graph_, description)).append_attribute("rdf:about") = "";
  return append(subject, name);
}

std::string Packet::text() {
  BracketMarker marker;
  document_.traverse(marker);
  std::ostringstream stream;
  for (const pugi::xml_node node : document_.children()) {
    node.print(stream, "", pugi::format_raw, pugi::encoding_utf8);
    stream << '\n';
  }
  std::string text = std::move(stream).str();
  constexpr std::string_view mark = "&#01;";
  for (std::size_t at = 0; (at = text.find(mark, at)) != std::string::npos;)
    text.replace(at, mark.size(), "&gt;");
  return text;
}

pugi::xml_node field_of(pugi::xml_node structure, Name name) { return child_of(body_of(structure), name); }

std::string_view text_of(pugi::xml_node structure, Name name) {
  const pugi::xml_node body = body_of(structure);
  const pugi::xml_attribute found = body.find_attribute(
      [&](pugi::xml_attribute attribute) { return spells(attribute.name(), body, name); });
  return found.empty() ? child_of(body, name).child_value() : found.value();
}

std::vector<pugi::xml_node> items_of(pugi::xml_node list) {
  std::vector<pugi::xml_node> items;
  for (const pugi::xml_node child : container_of(list).children()) {
    if (spells(child.name(), child, {syntax, "li"})) items.push_back(child);
  }
  return items;
}

pugi::xml_node add_field(pugi::xml_node structure, Name name, std::string_view text) {
  pugi::xml_node body = body_of(structure);
  constexpr Name parse_type{syntax, "parseType"};
  if (body == structure && text_of(body, parse_type).empty()) {
    const std::string spelled = spelling_at(body, parse_type);
    body.append_attribute(spelled.c_str()) = "Resource";
  }
  return append(body, name, text);
}

pugi::xml_node add_item(pugi::xml_node list, std::string_view text) {
  pugi::xml_node container = container_of(list);
  if (container.empty()) {
    // Some programs write a list of one as plain text.
    const std::string lone = is_blank(list.first_child()) ? "" : list.child_value();
    list.remove_children();
    container = append(list, {syntax, "Bag"});
    if (!lone.empty()) append(container, {syntax, "li"}, lone);
  }
  return append(container, {syntax, "li"}, text);
}

void remove(pugi::xml_node node) {
  if (is_blank(node.previous_sibling())) node.parent().remove_child(node.previous_sibling());
  node.parent().remove_child(node);
}

}  // namespace facemill::labels::rdf
