// From the words of a command line to the values of declared options.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/chain/plan.h"
#include "cli/commands/commands.h"

namespace facemill::cli {

/// A titled part of a command's options.
struct OptionGroup {
  std::string_view title;
  Options options;
  std::string_view gist;  ///< What --help says in place of a shared group's options.
};

/// A step or a command, with all that it takes.
struct Topic {
  Usage usage;
  std::string_view operands;
  bool is_step = false;
  std::vector<OptionGroup> groups;  ///< Its own come first.

  Options options() const;
};

/// The options that hold for a whole chain, at their usual defaults.
std::vector<OptionGroup> chain_groups();
/// The steps, then the commands.
std::vector<Topic> all_topics();
/// Throws UsageError, with the nearest name.
Topic find_topic(std::string_view name);

/// Thrown where --help stands among the options.
struct HelpRequest : std::exception {
  HelpRequest(std::string_view about, bool everything) : topic(about), wants_all(everything) {}
  std::string_view topic;
  bool wants_all;
};

using Words = std::span<const std::string_view>;

/// `words` start with the name of the command, or of the first step. Both throw UsageError.
Arguments parse_command(Words words);
std::vector<StepCall> parse_chain(Words words);

}  // namespace facemill::cli
