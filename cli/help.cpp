#include "help.h"

#include <fmt/core.h>

#include <utility>

#include "core/text.h"

namespace facemill::cli {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::size_t option_width = 30;

constexpr std::string_view tagline = "face records, aligned crops, masks, tensors and anonymised copies";
constexpr std::string_view chain_synopsis = "STEP [OPTION...] [INPUT...] [+ STEP [OPTION...]]...";

const Usage& program_usage() {
  static const Usage usage{
      .description =
          "An INPUT is an image file, a folder, a .tar shard, or - for one image on stdin. Without any, "
          "stdin "
          "holds paths or records, one a line. Each input gives one record, a line of JSON, on stdout.\n"
          "A step runs what it needs, so align alone detects faces first. + chains steps on one decoded "
          "picture; a pipe carries records to another command.",
      .examples = {
          {"Aligned crops of every face in a folder", "facemill align photos/ --size 512 -o crops/"},
          {"Landmarks for a list of files", "find raw -name '*.jpg' | facemill landmarks > faces.jsonl"},
          {"One tensor of all faces", "facemill align photos/ --size 256 + normalize -o faces.npy"},
      }};
  return usage;
}

constexpr std::string_view exit_statuses =
    "0: every input was handled. 1: some failed or were rejected. 2: wrong usage. 3: the run could not go "
    "on. "
    "128 + N: signal N.";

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

std::string spelling(const Option& option) {
  return fmt::format("{}{}{}{}{}", option.alias, option.alias.empty() ? "" : ", ", option.name,
                     option.value.empty() ? "" : " ", option.value);
}

std::string meaning(const Option& option) {
  return fmt::format("{}{}", option.help,
                     option.fallback.empty() ? "" : fmt::format(" (default: {})", option.fallback));
}

std::string synopsis(const Topic& topic) {
  return fmt::format("{}{}{}{}", topic.usage.name, topic.options().empty() ? "" : " [OPTION...]",
                     topic.operands.empty() ? "" : " ", topic.operands);
}

std::string examples(const Usage& usage) {
  std::string out = usage.examples.empty() ? "" : "\nExamples:\n";
  for (const auto& [purpose, command] : usage.examples)
    out += fmt::format("  # {}\n  {}\n", purpose, command);
  return out;
}

std::string roff(std::string_view text) {
  std::string out = "\\&";  // So that a leading dot or quote is not a request.
  for (const char c : text) {
    out += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\'' ? "\\(aq" : std::string(1, c);
  }
  return out;
}

std::string roff_paragraphs(std::string_view text) {
  std::string out;
  for (const std::string_view paragraph : split(text, '\n')) {
    if (!paragraph.empty()) out += fmt::format("{}{}\n", out.empty() ? "" : ".PP\n", roff(paragraph));
  }
  return out;
}

std::string roff_options(const Options& options) {
  std::string out;
  for (const Option& option : options) {
    out += fmt::format(".TP\n\\fB{}\\fR\n{}.\n", roff(spelling(option)), roff(meaning(option)));
  }
  return out;
}

std::string roff_examples(const Usage& usage) {
  std::string out;
  for (const auto& [purpose, command] : usage.examples) {
    out += fmt::format(".PP\n{}:\n.RS\n.EX\n{}\n.EE\n.RE\n", roff(purpose), roff(command));
  }
  return out;
}

}  // namespace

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

std::string help(const Topic& topic) {
  std::string out = fmt::format("Usage: facemill {}\n{}{}", synopsis(topic),
                                paragraphs(topic.usage.description), examples(topic.usage));
  for (const auto& [title, options] : topic.groups) {
    if (!options.empty()) out += fmt::format("\n{}:\n", title);
    for (const Option& option : options)
      out += wrapped("  " + spelling(option), meaning(option), option_width);
  }
  return out;
}

std::string man_page() {
  std::string out = fmt::format(
      ".TH FACEMILL 1 \"\" \"facemill {}\"\n.nh\n.ad l\n.SH NAME\nfacemill \\- {}\n.SH SYNOPSIS\n.B "
      "facemill\n{}\n.br\n"
      ".B facemill\nCOMMAND [OPTION...]\n.SH DESCRIPTION\n{}{}.SH STEPS AND COMMANDS\n",
      FACEMILL_VERSION, tagline, chain_synopsis, roff_paragraphs(program_usage().description),
      roff_examples(program_usage()));
  for (const Topic& topic : all_topics()) {
    const Options& own = topic.is_step ? topic.usage.options : topic.groups.front().options;
    out +=
        fmt::format(".SS {}\n{}{}{}", roff(topic.is_step ? topic.usage.name : synopsis(topic)),
                    roff_paragraphs(topic.usage.description), roff_options(own), roff_examples(topic.usage));
  }
  out += ".SH OPTIONS OF EVERY STEP\n.SS Output options\n" + roff_options(batch::output_options());
  for (const auto& [title, options] : chain_groups())
    out += fmt::format(".SS {}\n{}", title, roff_options(options));
  return out +
         fmt::format(
             ".SH ENVIRONMENT\n.TP\n.B FACEMILL_MODELS\nFolders, between colons, in which weights are looked "
             "for first.\n.TP\n.B XDG_CACHE_HOME\nFetched weights are kept in its folder facemill.\n"
             ".SH EXIT STATUS\n{}\n",
             exit_statuses);
}

}  // namespace facemill::cli
