#pragma once

#include <map>

#include "steps/options/option.h"

namespace facemill {

/// What was typed for the declared options.
class Arguments {
 public:
  /// The words that are not options.
  std::vector<std::string> operands;

  void declare(const Options& options);
  /// Throws UsageError if the option takes only keywords and this is none of them.
  void set(const OptionInfo& option, std::string value);
  void set_fallback(std::string_view name, std::string_view value);
  /// Returns a copy in which this option has not been typed.
  Arguments without(const OptionInfo& option) const;

  /// By name or alias; null if it was not declared.
  const OptionInfo* find(std::string_view name) const;

  bool given(const OptionInfo& option) const { return entry(option).given; }
  /// Whether it was given, and not merely at its default.
  bool changes(const OptionInfo& option) const {
    return given(option) && (option.value.empty() || spelled(option) != entry(option).option.fallback);
  }
  /// As typed, or else the fallback. Throws UsageError if there is neither.
  std::string spelled(const OptionInfo& option) const;

  /// The value, or else the fallback. Throws UsageError, naming the option, if it does not fit.
  template <class T>
  T operator[](const Option<T>& option) const {
    std::optional<T> value = option.parse(spelled(option));
    if (!value) refuse(option, option.expected);
    return std::move(*value);
  }
  template <class T>
  std::optional<T> if_given(const Option<T>& option) const {
    return given(option) ? std::optional((*this)[option]) : std::nullopt;
  }

  /// Throws a UsageError such as "--head: expected a share such as 70%, not 'x'".
  [[noreturn]] void refuse(const OptionInfo& option, std::string_view expected) const;

 private:
  struct Entry {
    OptionInfo option;
    bool given = false;
    std::string value;
  };
  const Entry& entry(const OptionInfo& option) const;

  std::map<std::string_view, Entry> entries_;
};

}  // namespace facemill
