#include "vision/segment/classes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "core/error.h"
#include "vision/models/catalog.h"
#include "vision/segment/parts.h"

namespace facemill::face {
namespace {

template <class Names>
std::optional<std::uint8_t> place_in(const Names& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return {};
  return static_cast<std::uint8_t>(found - names.begin());
}

}  // namespace

std::string default_segmenter(What what) {
  if (what == What::parts) return "mesh-parts";
  return what == What::hair ? "hair" : "selfie";
}

std::vector<std::uint8_t> class_numbers(const models::Manifest& manifest) {
  std::vector<std::uint8_t> numbers;
  for (const std::string& name : manifest.output.classes) {
    const auto number =
        manifest.output.as_parts ? place_in(part_names, name) : static_cast<std::uint8_t>(numbers.size());
    if (!number) {
      throw ModelError(fmt::format("{}: output.classes: with as_parts, '{}' must be one of {}", manifest.path,
                                   name, fmt::join(part_names, ", ")));
    }
    numbers.push_back(*number);
  }
  return numbers;
}

ClassSet features_besides(const models::Manifest& manifest, const ClassSet& chosen) {
  using enum Part;
  ClassSet features;
  for (const Part part : {nose, glasses, l_eye, r_eye, l_brow, r_brow, mouth, u_lip, l_lip})
    features.set(static_cast<std::size_t>(part), manifest.output.as_parts);
  return features & ~chosen;
}

ClassSet find_classes(const models::Manifest& manifest, const std::vector<std::string>& names) {
  const std::vector<std::string>& own = manifest.output.classes;
  const std::vector<std::uint8_t> numbers = class_numbers(manifest);
  const auto refuse = [&](const std::string& name) {
    return UsageError(fmt::format("the segmenter {} has no class '{}', only {}", manifest.name, name,
                                  fmt::join(own, ", ")));
  };
  ClassSet classes;
  for (const std::string& name : names) {
    if (const auto place = place_in(own, name)) {
      classes.set(numbers[*place]);
    } else if (!manifest.output.as_parts || !place_in(part_names, name)) {
      throw refuse(name);
    }
  }
  if (classes.none() && !names.empty()) throw refuse(names.front());
  return classes;
}

}  // namespace facemill::face
