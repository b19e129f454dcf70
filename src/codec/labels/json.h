// What the formats in JSON share.
#pragma once

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>

#include "codec/labels/labels.h"
#include "core/error.h"

namespace facemill::labels {

using Json = nlohmann::json;

/// The words of the library's message, without its code.
inline std::string cause_of(const Json::exception& error) {
  const std::string_view cause = error.what();
  return std::string(cause.substr(cause.find(' ') + 1, 200));
}

/// Calls `take(section, entry)` for each object that lies `level` deep, and then forgets it, since a tree
/// takes over ten times the memory of its text. `section` is the latest key of the outermost object. Returns
/// what is left of the tree. Throws InputError, also where `take` meets a value of the wrong kind.
template <class Take>
Json for_each_entry(std::string_view text, std::string_view format, int level, const Take& take) try {
  constexpr int max_depth = 64;
  constexpr std::size_t max_values = 2'000'000;
  std::string section;
  std::size_t values_held = 0, values_outside = 0;
  return Json::parse(text, [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > max_depth) refuse(fmt::format("it nests more than {} deep", max_depth));
    if (++values_held > max_values)
      refuse(fmt::format("one of its entries has more than {} values", max_values));
    if (depth == 1 && event == Json::parse_event_t::key) section = value.get<std::string>();
    if (depth == level && event == Json::parse_event_t::object_start) values_outside = values_held - 1;
    if (depth != level || event != Json::parse_event_t::object_end) return true;
    take(section, value);
    values_held = values_outside;
    return false;
  });
} catch (const Json::exception& error) {
  refuse(fmt::format("it is not {} JSON in UTF-8: {}", format, cause_of(error)));
}

/// What goes wrong in `read` becomes the photo's fault, and spoils no other photo.
template <class Read>
void read_or_blame(Photo& photo, const Read& read) try {
  read();
} catch (const Json::exception& error) {
  photo.fault = "a label cannot be read: " + cause_of(error);
} catch (const InputError& error) {
  photo.fault = error.what();
}

/// Null counts as absent.
template <class T>
std::optional<T> member(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? std::nullopt : std::optional(found->get<T>());
}

inline float number(const Json& value) { return checked(value.get<double>()); }
inline int side(const Json& object, const char* key) {
  return static_cast<int>(checked(member<double>(object, key).value_or(0)));
}

}  // namespace facemill::labels
