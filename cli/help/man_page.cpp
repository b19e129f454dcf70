#include <fmt/format.h>

#include "cli/chain/output_options.h"
#include "cli/exit_status.h"
#include "cli/help/help.h"
#include "core/text.h"
#include "core/version.h"

namespace facemill::cli {
namespace {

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
  for (const OptionInfo& option : options) {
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
  out += ".SH OPTIONS OF EVERY STEP\n.SS Output options\n" + roff_options(output_options());
  for (const auto& [title, options, gist] : chain_groups())
    out += fmt::format(".SS {}\n{}", title, roff_options(options));
  return out +
         fmt::format(
             ".SH ENVIRONMENT\n.TP\n.B FACEMILL_MODELS\nFolders, between colons, in which weights are looked "
             "for first.\n.TP\n.B XDG_CACHE_HOME\nFetched weights are kept in its folder facemill.\n"
             ".SH EXIT STATUS\n{}\n",
             exit_statuses);
}

}  // namespace facemill::cli
