// The JSON Schema of a record, made from the list of its fields.
#include <nlohmann/json.hpp>

#include "pipeline/records/json.h"

namespace facemill {
namespace {

using Schema = nlohmann::ordered_json;

Schema array_schema(Schema items, int least, int most) {
  return {{"type", "array"}, {"items", std::move(items)}, {"minItems", least}, {"maxItems", most}};
}

template <HasFields Object>
Schema object_schema(const Object& object);

template <class T>
Schema schema_of(const Field& field, const T& value) {
  Schema number{{"type", "number"}};
  if constexpr (HasFields<T>) {
    return object_schema(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return {{"type", "string"}};
  } else if constexpr (requires { value.has_value(); }) {
    return schema_of(field, typename T::value_type{});
  } else if constexpr (requires { value.empty(); }) {
    Schema list{{"type", "array"}, {"items", schema_of(field, typename T::value_type{})}};
    if (field.most < max_magnitude) list["maxItems"] = static_cast<int>(field.most);
    return list;
  } else if constexpr (Worded<T>) {
    return {{"enum", std::vector<std::string>(words_of(value).begin(), words_of(value).end())}};
  } else if constexpr (std::is_same_v<T, bool>) {
    return {{"type", "boolean"}};
  } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, Side<const Record>>) {
    return {{"type", "integer"}, {"minimum", field.least}};
  } else if constexpr (std::is_same_v<T, Size>) {
    return array_schema({{"type", "integer"}, {"minimum", 1}}, 2, 2);
  } else if constexpr (std::is_same_v<T, Point> || std::is_same_v<T, face::Landmark>) {
    return array_schema(number, 2, std::is_same_v<T, Point> ? 2 : 3);
  } else if constexpr (std::is_same_v<T, Box>) {
    return array_schema(number, 4, 4);
  } else if constexpr (std::is_same_v<T, Affine>) {
    return array_schema(array_schema(number, 3, 3), 2, 2);
  } else {
    static_assert(std::is_floating_point_v<T> || std::is_same_v<T, KeptAsText>);
    return number;
  }
}

template <HasFields Object>
Schema object_schema(const Object& object) {
  Schema schema{{"type", "object"}, {"required", Schema::array()}};
  const auto visit = [&](const Field& field, const auto& value) {
    const std::string name(field.name);
    Schema own{{"description", field.description}};
    // A shared field may hold whatever its user has put there.
    if (!field.has(Field::shared)) own.update(schema_of(field, value));
    schema["properties"][name] = own;
    if (field.has(Field::bytes))
      schema["properties"][name + "_base64"] = {{"type", "string"}, {"pattern", "^[A-Za-z0-9+/]+=*$"}};
    if (field.has(Field::always) && field.applies) schema["required"].push_back(name);
  };
  visit_fields(visit, object);
  return schema;
}

/// An object that has properties gets a line for each, and any other value stands on one line.
std::string indented(const Schema& value, bool lists_properties, const std::string& indent) {
  if (!lists_properties && value.dump().find(R"("properties")") == std::string::npos) return value.dump();
  std::string text;
  for (const auto& [key, member] : value.items()) {
    text += (text.empty() ? "{\n  " : ",\n  ") + indent + Schema(key).dump() + ": " +
            indented(member, key == "properties", indent + "  ");
  }
  return text + "\n" + indent + "}";
}

}  // namespace

std::string record_schema() {
  Schema schema{
      {"$schema", "http://json-schema.org/draft-07/schema#"},
      {"title", "A facemill record, version 1, as facemill writes it"},
      {"description", "Fields that are not listed pass through. A record that is read needs only path."}};
  schema.update(object_schema(Record()));
  schema["properties"]["v"]["maximum"] = record_version;
  schema.update(Schema::parse(R"({"if": {"properties": {"status": {"enum": ["rejected", "error"]}}},
                                  "then": {"required": ["error"]}, "else": {"not": {"required": ["error"]}}})"));
  return indented(schema, false, "") + '\n';
}

}  // namespace facemill
