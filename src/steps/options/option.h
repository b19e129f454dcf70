// Options, declared once with their types. Parsing, --help, the man page and completions all come from that.
#pragma once

#include <functional>
#include <vector>

#include "core/geometry.h"
#include "core/keywords.h"
#include "pipeline/step/subject.h"

namespace facemill {

/// What is said of an option.
struct OptionInfo {
  std::string_view name;  ///< "--size"
  /// Empty for a flag. Otherwise alternatives between bars, where those without capitals are keywords:
  /// "nchw|nhwc", "WxH|N", "ffhq|arcface|FILE". If all are keywords, the parser refuses anything else.
  /// FILE and DIR complete as paths.
  std::string value;
  std::string_view help;        ///< A short sentence, without its full stop.
  std::string_view fallback{};  ///< The default, as a user would type it. Empty if there is no fixed one.
  std::string_view alias{};     ///< "-o"
  pipeline::Subject subject{};
};

using Options = std::vector<OptionInfo>;

inline Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// An option whose value is a T.
template <class T>
struct Option : OptionInfo {
  std::function<std::optional<T>(std::string_view)> parse;
  std::string expected;  ///< What `parse` takes, for the message if it gives nothing.
};

namespace option {

/// Read with `Arguments::given`.
inline OptionInfo flag(std::string_view name, std::string_view help, std::string_view alias = {}) {
  return {name, "", help, "", alias};
}
Option<std::string> text(OptionInfo info);
Option<int> integer(OptionInfo info, int low, int high);
Option<float> number(OptionInfo info, float low, float high);
/// "WxH", or "N" for NxN; sides are 1 to 65,500.
Option<Size> size(OptionInfo info);
/// "200000", "200k", "1.5GB" (powers of 1000) or "2GiB" (of 1024).
Option<std::uint64_t> amount(OptionInfo info);
/// Both take values between commas.
Option<std::vector<std::string>> list(OptionInfo info);
Option<std::vector<float>> numbers(OptionInfo info);

template <class T>
Option<T> choice(std::string_view name, const std::vector<Keyword<T>>& keywords, std::string_view help,
                 std::string_view fallback = {}) {
  const std::string words = joined_words(keywords, "|");
  return {{name, words, help, fallback},
          [keywords](std::string_view word) { return value_of(keywords, word); },
          words};
}

/// The same options, for a run to speak up about if it never meets this subject.
inline Options about(pipeline::Subject subject, Options options) {
  for (OptionInfo& option : options) option.subject = subject;
  return options;
}

}  // namespace option

struct Example {
  std::string_view purpose;
  std::string_view command;  ///< Whole, from "facemill".
};

/// Everything that is said about a step or a command.
struct Usage {
  std::string_view name;
  std::string_view summary;      ///< For the list of commands: a few words, without a full stop.
  std::string_view description;  ///< Unwrapped paragraphs, one a line.
  Options options;
  std::vector<Example> examples;
};

/// The alternatives of `OptionInfo::value`, and whether one is a keyword and not a placeholder.
std::vector<std::string_view> alternatives(const OptionInfo& option);
bool is_keyword(std::string_view alternative);

/// Whether a value that could be a keyword names a file instead: it has a slash or an extension.
bool names_a_file(std::string_view value);

}  // namespace facemill
