#include <fmt/format.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <string>

#include "cli/commands/commands.h"
#include "cli/exit_status.h"
#include "cli/review/page.h"
#include "collection/review/server.h"
#include "core/error.h"
#include "core/system/messages.h"
#include "core/system/signals.h"
#include "steps/redact.h"

namespace facemill::cli {
namespace {

const auto port_option =
    option::integer({"--port", "N", "The port on 127.0.0.1; by default a free one"}, 0, 65'535);
const auto no_open_option = option::flag("--no-open", "Only print the page's address");

void open_browser(std::string address) {
  // Without a desktop, xdg-open would start a text browser in our terminal.
  const bool has_desktop = std::getenv("DISPLAY") != nullptr || std::getenv("WAYLAND_DISPLAY") != nullptr ||
                           std::getenv("BROWSER") != nullptr;
  std::string program = "xdg-open";
  const std::array<char*, 3> words{program.data(), address.data(), nullptr};
  pid_t child = 0;
  if (!has_desktop || ::posix_spawnp(&child, program.c_str(), nullptr, nullptr, words.data(), environ) != 0)
    notice("no browser could be started; open that address in one");
}

int run_review(const Arguments& arguments) {
  if (arguments.operands.size() != 1)
    throw UsageError("review takes one file of records, as in 'review found.jsonl'");
  const review::ServerSettings settings{arguments.if_given(port_option).value_or(0), review_page(),
                                        steps::plan_preview_covers(arguments)};
  review::Session session(arguments.operands[0]);
  catch_signals();
  review::serve(session, settings, [&](const review::Addresses& addresses) {
    File::standard_output().write(bytes_of(addresses.lasting + "\n"));
    notice("every change is saved at once; Ctrl-C ends the review");
    if (!arguments.given(no_open_option)) open_browser(addresses.once);
  });
  const review::Json state = session.state();
  notice(fmt::format("{} of {} approved", state["approved"].dump(), state["items"].dump()));
  return pending_signal() == SIGINT ? 0 : by_signal + pending_signal();
}

}  // namespace

Command review_command() {
  return {.usage = {.name = "review",
                    .summary = "Correct and approve records in a browser",
                    .description =
                        "Serves a page on this machine alone, and prints its address, which holds a secret. "
                        "Every change is saved to the file at once. Ctrl-C ends it, with the status 0.\nThe "
                        "page can show what redact would write, with the options below.",
                    .options = Options{port_option, no_open_option} + steps::look_options(),
                    .examples = {{"Look, correct, and then anonymise",
                                  "facemill review found.jsonl; facemill redact -o public/ < found.jsonl"}}},
          .operands = "FILE",
          .run = run_review};
}

}  // namespace facemill::cli
