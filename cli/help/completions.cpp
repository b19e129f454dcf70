// Each script finds the step or command being typed, which is the word after the last "+", and looks the
// previous word up among its options.
#include <fmt/format.h>

#include "cli/help/help.h"
#include "core/text.h"

namespace facemill::cli {
namespace {

std::string keywords_of(const OptionInfo& option) {
  std::string words;
  for (const std::string_view word : alternatives(option)) {
    if (!word.empty() && is_keyword(word)) words.append(words.empty() ? "" : " ").append(word);
  }
  return words;
}

bool takes_paths(const OptionInfo& option) {
  return option.value.find("FILE") != std::string_view::npos ||
         option.value.find("DIR") != std::string_view::npos;
}

/// Such as "list fetch verify".
std::string subcommands_of(const Topic& topic) {
  return keywords_of({.value = std::string(split(topic.operands, ' ').front())});
}

/// In single quotes, as all three shells read them.
std::string shell_word(std::string_view text) {
  std::string out = "'";
  for (const char c : text) out += c == '\'' ? "'\\''" : std::string(1, c);
  return out + "'";
}

/// Shell code for bash and zsh that sets `choices`, and `paths` if files are wanted too, from `topic`,
/// `previous` and `current`.
std::string choose() {
  std::string names;
  std::string cases;
  for (const Topic& topic : all_topics()) {
    names += fmt::format("{} ", topic.usage.name);
    std::string flags = "--help --help-all";
    cases += fmt::format("    {})\n      case $previous in\n", topic.usage.name);
    for (const OptionInfo& option : topic.options()) {
      flags += fmt::format(" {}", option.name);
      if (option.value.empty()) continue;
      cases += fmt::format("        {}{}{}) choices={} paths={} ;;\n", option.name,
                           option.alias.empty() ? "" : "|", option.alias, shell_word(keywords_of(option)),
                           takes_paths(option) ? "yes" : "");
    }
    cases +=
        fmt::format("        *) if [[ $current == -* ]]; then choices={}; else choices={} paths=yes; fi ;;\n",
                    shell_word(flags), shell_word(subcommands_of(topic)));
    cases += "      esac ;;\n";
  }
  return fmt::format("  case $topic in\n    '') choices='{}--help --version' ;;\n{}  esac\n", names, cases);
}

}  // namespace

std::string bash_completions() {
  return fmt::format(R"(_facemill() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}} topic='' choices='' paths='' word
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    if [[ $word == + ]]; then topic=''; elif [[ -z $topic ]]; then topic=$word; fi
  done
{}  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current"; [[ $paths ]] && compgen -f -- "$current")
}}
complete -o filenames -F _facemill facemill
)",
                     choose());
}

std::string zsh_completions() {
  return fmt::format(R"(#compdef facemill
  local current=$words[CURRENT] previous=$words[CURRENT-1] topic='' choices='' paths='' word
  for word in "${{(@)words[2,CURRENT-1]}}"; do
    if [[ $word == + ]]; then topic=''; elif [[ -z $topic ]]; then topic=$word; fi
  done
{}  compadd -- ${{=choices}}
  [[ -z $paths ]] || _files
)",
                     choose());
}

std::string fish_completions() {
  std::string out = R"(function __facemill_at
  set -l topic ''
  for word in (commandline -opc)[2..]
    if test "$word" = +; set topic ''; else if test -z "$topic"; set topic $word; end
  end
  test "$topic" = "$argv"
end
)";
  for (const Topic& topic : all_topics()) {
    out += fmt::format("complete -c facemill -n __facemill_at -f -a {} -d {}\n", topic.usage.name,
                       shell_word(topic.usage.summary));
    const std::string start = fmt::format("complete -c facemill -n '__facemill_at {}'", topic.usage.name);
    if (!subcommands_of(topic).empty())
      out += fmt::format("{} -a {}\n", start, shell_word(subcommands_of(topic)));
    for (const OptionInfo& option : topic.options()) {
      out += fmt::format("{} -l {} -d {}", start, option.name.substr(2), shell_word(option.help));
      if (!option.alias.empty()) out += fmt::format(" -s {}", option.alias.substr(1));
      if (!option.value.empty())
        out += fmt::format(" -{} -a {}", takes_paths(option) ? 'r' : 'x', shell_word(keywords_of(option)));
      out += '\n';
    }
  }
  return out;
}

}  // namespace facemill::cli
