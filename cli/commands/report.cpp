#include <fmt/format.h>

#include <string>

#include "cli/commands/commands.h"
#include "cli/common_options.h"
#include "cli/exit_status.h"
#include "collection/report/report.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/messages.h"
#include "pipeline/sources/stored_records.h"
#include "steps/redact.h"

namespace facemill::cli {
namespace {

const auto report_output_option =
    option::text({"--output", "DIR", "The folder for index.html and SHA256SUMS", "", "-o"});
const auto pictures_option = option::integer(
    {"--max-pictures", "N", "The most failures, and the most results, that are shown", "200"}, 0, 10'000);

std::string command_of(const Arguments& arguments) {
  std::string command = "facemill report -o " + arguments[report_output_option];
  if (arguments.given(pictures_option)) command += " --max-pictures " + arguments.spelled(pictures_option);
  return arguments.given(originals_option) ? command + " --originals" : command;
}

int run_report(const Arguments& arguments) {
  const report::Settings settings{
      arguments[report_output_option], arguments.given(originals_option),
      Replace{arguments[replace_option] || report::holds_incomplete_report(arguments[report_output_option])},
      steps::plan_grey_covers(), command_of(arguments)};
  if (settings.folder.empty() || settings.folder == "-" || has_extension(settings.folder, "html"))
    arguments.refuse(report_output_option, "a folder");
  InputGuard inputs;
  inputs.protect("-");
  for (const char* name : {"index.html", "SHA256SUMS"}) {
    const std::string path = join(settings.folder, name);
    inputs.check(path, Cure::other_output);
    if (exists(path) && settings.replace == Replace::no)
      throw UsageError(with_cure(path + " exists", Cure::replace));
  }
  report::Tally tally(arguments[pictures_option]);
  pipeline::for_each_record([&](const Record& record) { tally.add(record); });
  const std::size_t unreadable = report::write_report(tally, settings);
  notice(fmt::format("wrote {}{}", join(settings.folder, "index.html"),
                     unreadable == 0 ? "" : fmt::format("; outputs that cannot be read: {}", unreadable)));
  return unreadable == 0 ? 0 : some_failed;
}

}  // namespace

Command report_command() {
  return {
      .usage =
          {.name = "report",
           .summary = "Sum a run up in a page",
           .description =
               "Takes records on stdin, and shows totals, failures, plots, what redact wrote and whom it "
               "spared, what was reviewed, and the hash of each output. Run it where the run was started.",
           .options = {report_output_option, originals_option, pictures_option, replace_option},
           .examples = {{"A record of an anonymisation",
                         "facemill redact samples/ -o public/ | facemill report -o report/"}}},
      .run = run_report};
}

}  // namespace facemill::cli
