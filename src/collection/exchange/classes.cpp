#include "collection/exchange/classes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>

#include "core/cure.h"
#include "core/system/messages.h"
#include "core/text.h"

namespace facemill::exchange {
namespace {

/// Things that are often labelled beside faces. Any other class, such as "child", "profile", "Gesicht" or
/// somebody's name, might be a face.
constexpr std::string_view other_things =
    "airplane animal ball bicycle bike bird boat bottle building bus car cat chair cow dog door hand horse "
    "licence "
    "license licenseplate light logo motorbike motorcycle number numberplate phone plate qr road sheep sign "
    "table text "
    "traffic train tree truck van vehicle";

/// Whether each word of the name, as in "license_plate" or "Cars", is one of those things.
bool is_other_thing(std::string_view kind) {
  static const std::vector<std::string_view> things = split(other_things, ' ');
  std::string name = lower_case(kind);
  std::ranges::replace_if(
      name, [](char c) { return c == '_' || c == '-'; }, ' ');
  return std::ranges::all_of(split(name, ' '), [](std::string_view word) {
    return std::ranges::count(things, word) != 0 ||
           (word.ends_with('s') && std::ranges::count(things, word.substr(0, word.size() - 1)) != 0);
  });
}

}  // namespace

std::set<std::string> classes_of_faces(const std::vector<labels::Photo>& photos,
                                       const std::vector<std::string>& named) {
  std::set<std::string> all;
  for (const labels::Photo& photo : photos) {
    for (const labels::Face& face : photo.faces) all.insert(face.kind);
  }
  const auto is_chosen = [&](const std::string& kind) {
    if (named.empty()) return all.size() == 1 || labels::is_named_face(kind);
    return std::ranges::count(named, lower_case(kind), lower_case) != 0;
  };
  std::set<std::string> chosen;
  std::vector<std::string> left_out;
  for (const std::string& kind : all) {
    if (is_chosen(kind)) chosen.insert(kind);
    if (!is_chosen(kind)) left_out.push_back(kind);
  }
  const auto is_present = [&](const std::string& name) {
    return std::ranges::count(all, lower_case(name), lower_case) != 0;
  };
  const bool is_clear = named.empty() ? !chosen.empty() && std::ranges::all_of(left_out, is_other_thing)
                                      : std::ranges::all_of(named, is_present);
  if (!all.empty() && !is_clear)
    labels::refuse(with_cure(fmt::format("its classes are {:.200}", fmt::format("{}", fmt::join(all, ", "))),
                             Cure::name_classes));
  for (const std::string& kind : left_out) notice(fmt::format("the class '{}' is left out", kind));
  return chosen;
}

}  // namespace facemill::exchange
