#include "steps/options/arguments.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.h"

namespace facemill {

void Arguments::declare(const Options& options) {
  for (const OptionInfo& option : options)
    entries_[option.name] = {option, false, std::string(option.fallback)};
}

void Arguments::set(const OptionInfo& option, std::string value) {
  Entry& chosen = entries_.at(option.name);
  chosen.given = true;
  chosen.value = std::move(value);
  const std::vector<std::string_view> allowed = alternatives(option);
  if (std::all_of(allowed.begin(), allowed.end(), is_keyword) &&
      std::count(allowed.begin(), allowed.end(), chosen.value) == 0)
    refuse(option, option.value);
}

void Arguments::set_fallback(std::string_view name, std::string_view value) {
  Entry& chosen = entries_.at(name);
  chosen.option.fallback = value;
  if (!chosen.given) chosen.value = value;
}

Arguments Arguments::without(const OptionInfo& option) const {
  Arguments rest = *this;
  rest.declare({option});
  return rest;
}

const OptionInfo* Arguments::find(std::string_view name) const {
  for (const auto& [key, candidate] : entries_) {
    if (key == name || (!name.empty() && candidate.option.alias == name)) return &candidate.option;
  }
  return nullptr;
}

const Arguments::Entry& Arguments::entry(const OptionInfo& option) const {
  const auto found = entries_.find(option.name);
  if (found == entries_.end()) throw Error(fmt::format("the option {} was never declared", option.name));
  return found->second;
}

std::string Arguments::spelled(const OptionInfo& option) const {
  const Entry& chosen = entry(option);
  if (!chosen.given && chosen.value.empty())
    throw UsageError(fmt::format("{} {} is needed", option.name, option.value));
  return chosen.value;
}

void Arguments::refuse(const OptionInfo& option, std::string_view expected) const {
  throw UsageError(fmt::format("{}: expected {}, not '{}'", option.name, expected, entry(option).value));
}

}  // namespace facemill
