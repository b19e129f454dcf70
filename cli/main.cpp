#include <fmt/format.h>

#include <cstdio>
#include <new>

#include "cli/chain/progress.h"
#include "cli/cures.h"
#include "cli/exit_status.h"
#include "cli/help/help.h"
#include "core/error.h"
#include "core/system/file.h"
#include "core/system/messages.h"
#include "core/system/signals.h"
#include "core/version.h"
#include "engine/devices/devices.h"
#include "pipeline/records/json.h"
#include "pipeline/run/run.h"

namespace facemill::cli {
namespace {

int print(const std::string& text) {
  fmt::print("{}", text);
  return 0;
}

/// What `meson install` puts in place; `facemill --generate bash` also serves a shell's start-up file.
std::string generated(Words words) {
  const std::string_view what = words.size() == 2 ? words[1] : "";
  if (what == "man") return man_page();
  if (what == "schema") return record_schema();
  if (what == "bash") return bash_completions();
  if (what == "zsh") return zsh_completions();
  if (what == "fish") return fish_completions();
  throw UsageError("--generate takes man, bash, zsh, fish or schema");
}

int run_command(const Command& command, Words words) {
  const Arguments arguments = parse_command(words);
  if (command.operands.empty() && !arguments.operands.empty()) {
    throw UsageError(fmt::format("{} takes nothing such as '{}'", words[0], arguments.operands[0]));
  }
  return command.run(arguments);
}

void flush_stdout() {
  if (std::fflush(stdout) != 0) throw FatalError("cannot write to stdout");
}

int run_chain(Words words) {
  const std::vector<StepCall> calls = parse_chain(words);
  for (const auto& [type, arguments] : calls) {
    if (const std::string text = type.listing != nullptr ? type.listing(arguments) : ""; !text.empty())
      return print(text);
  }
  const bool quiet = is_quiet(calls.front().arguments);
  if (quiet) silence_notices();
  const pipeline::Plan plan = read_plan(calls);
  catch_signals();
  Progress progress(plan, quiet);
  const auto status = [&] { return progress.some_failed() ? some_failed : 0; };
  const auto leave = [&] {
    flush_stdout();
    std::quick_exit(status());
  };
  const int signal = pipeline::run(plan, progress, {.leave = leave});
  return signal != 0 ? by_signal + signal : status();
}

int dispatch(Words words) {
  occupy_standard_streams();
  StderrMute::enable();
  survive_file_size_limit();
  set_cure_wording(wording_of);
  if (words.empty()) {
    fmt::print(stderr, "{}", overview());
    return wrong_usage;
  }
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help" || words[0] == "--help-all") {
    return print(words.size() > 1 ? help(find_topic(words[1]), words[0] == "--help-all") : overview());
  }
  if (words[0] == "--version") return print("facemill " FACEMILL_VERSION "\n");
  if (words[0] == "--generate") return print(generated(words));
  try {
    for (const Command& command : all_commands()) {
      if (command.usage.name == words[0]) return run_command(command, words);
    }
    return run_chain(words);
  } catch (const HelpRequest& request) {
    return print(help(find_topic(request.topic), request.wants_all));
  }
}

int failure(std::string_view message, int status) {
  say(message);
  return status;
}

}  // namespace
}  // namespace facemill::cli

int main(int count, char** words) try {
  const int status = facemill::cli::dispatch(std::vector<std::string_view>(words + 1, words + count));
  facemill::cli::flush_stdout();
  return status;
} catch (const facemill::UsageError& error) {
  return facemill::cli::failure(error.what(), facemill::cli::wrong_usage);
} catch (const facemill::InputError& error) {
  return facemill::cli::failure(error.what(), facemill::cli::some_failed);
} catch (const std::bad_alloc&) {
  return facemill::cli::failure("out of memory; try a smaller --max-memory", facemill::cli::could_not_go_on);
} catch (const std::exception& error) {
  return facemill::cli::failure(error.what(), facemill::cli::could_not_go_on);
}
