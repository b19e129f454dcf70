#include "cli/help/help.h"

#include <fmt/format.h>

#include <utility>

#include "cli/exit_status.h"
#include "core/text.h"

namespace facemill::cli {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::size_t option_width = 30;

/// `start`, then `text` in lines that are indented to `indent`.
std::string wrapped(std::string start, std::string_view text, std::size_t indent) {
  std::string lines;
  if (indent > 0 && start.size() + 2 > indent) lines = std::exchange(start, "") + '\n';
  start.resize(indent, ' ');
  for (const std::string_view word : split(text, ' ')) {
    if (start.size() + word.size() >= line_width)
      lines += std::exchange(start, std::string(indent, ' ')) + '\n';
    start.append(start.size() > indent ? " " : "").append(word);
  }
  return lines + start + '\n';
}

std::string paragraphs(std::string_view text) {
  std::string out;
  for (const std::string_view paragraph : split(text, '\n')) {
    if (!paragraph.empty()) out += '\n' + wrapped("", paragraph, 0);
  }
  return out;
}

std::string examples(const Usage& usage) {
  std::string out = usage.examples.empty() ? "" : "\nExamples:\n";
  for (const auto& [purpose, command] : usage.examples)
    out += fmt::format("  # {}\n  {}\n", purpose, command);
  return out;
}

}  // namespace

const Usage& program_usage() {
  static const Usage usage{
      .description =
          "An INPUT is an image, a video, a folder, a .tar shard, or - for pictures, a tar or a video on "
          "stdin. Without any, "
          "stdin holds paths or records, one a line. Each photo or frame gives one record, a line of JSON, "
          "on stdout.\n"
          "A step runs what it needs, so align alone detects faces first. + chains steps on one decoded "
          "picture; a pipe carries records to another command.",
      .examples = {
          {"Aligned crops of every face in a folder", "facemill align photos/ --size 512 -o crops/"},
          {"Landmarks for a list of files", "find raw -name '*.jpg' | facemill landmarks > faces.jsonl"},
          {"One tensor of all faces", "facemill align photos/ --size 256 + normalize -o faces.npy"},
      }};
  return usage;
}

std::string spelling(const OptionInfo& option) {
  return fmt::format("{}{}{}{}{}", option.alias, option.alias.empty() ? "" : ", ", option.name,
                     option.value.empty() ? "" : " ", option.value);
}

std::string meaning(const OptionInfo& option) {
  return fmt::format("{}{}", option.help,
                     option.fallback.empty() ? "" : fmt::format(" (default: {})", option.fallback));
}

std::string synopsis(const Topic& topic) {
  return fmt::format("{}{}{}{}", topic.usage.name, topic.options().empty() ? "" : " [OPTION...]",
                     topic.operands.empty() ? "" : " ", topic.operands);
}

std::string overview() {
  std::string steps;
  std::string commands;
  for (const Topic& topic : all_topics()) {
    (topic.is_step ? steps : commands) += fmt::format("  {:<11} {}\n", topic.usage.name, topic.usage.summary);
  }
  return fmt::format(
      "facemill: {}\n\nUsage: facemill {}\n       facemill COMMAND "
      "[OPTION...]\n{}\nSteps:\n{}\nCommands:\n{}{}\n"
      "Exit status:\n{}\n'facemill STEP --help' lists a step's options; 'facemill --version' gives the "
      "version.\n",
      tagline, chain_synopsis, paragraphs(program_usage().description), steps, commands,
      examples(program_usage()), wrapped("", exit_statuses, 2));
}

std::string help(const Topic& topic, bool lists_all) {
  std::string out = fmt::format("Usage: facemill {}\n{}{}", synopsis(topic),
                                paragraphs(topic.usage.description), examples(topic.usage));
  std::string gists;
  for (const auto& [title, options, gist] : topic.groups) {
    if (!gist.empty() && !lists_all) {
      gists += fmt::format("  {:<16}{}\n", title, gist);
      continue;
    }
    if (!options.empty()) out += fmt::format("\n{}:\n", title);
    for (const OptionInfo& option : options)
      out += wrapped("  " + spelling(option), meaning(option), option_width);
  }
  return gists.empty()
             ? out
             : fmt::format("{}\nShared with other steps, and explained by --help-all:\n{}", out, gists);
}

}  // namespace facemill::cli
