// The commands that exchange labels with other tools: export and import.
#include <fmt/format.h>

#include <string>
#include <vector>

#include "cli/commands/commands.h"
#include "cli/common_options.h"
#include "cli/exit_status.h"
#include "collection/exchange/export.h"
#include "collection/exchange/import.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/draft_file.h"
#include "core/system/messages.h"
#include "pipeline/records/json.h"

namespace facemill::cli {
namespace {

constexpr std::size_t failures_shown = 5;

const auto to_option = option::choice("--to", exchange::formats, "The format to write");
const auto from_format_option = option::choice("--from", exchange::formats, "The format to read");
const auto export_output_option =
    option::text({"--output", "FILE|DIR", "The file, or for yolo the folder; - is stdout", "-", "-o"});
const auto points_option =
    option::integer({"--points", "N",
                     "How many points each face gets: 0, 5, 68, or all that it has. By default, coco and "
                     "cvat get the first face's, and the others none"},
                    0, max_landmarks);
const auto root_option =
    option::text({"--root", "DIR|CLIP",
                  "Where the photos are, or the clip that the labels are of; by default, near the labels"});
const auto class_option =
    option::list({"--class", "NAME,...", "The classes that are faces; by default the only one, or face"});

exchange::ExportSettings read_export(const Arguments& arguments) {
  exchange::ExportSettings settings{arguments[to_option], arguments[export_output_option],
                                    arguments.if_given(points_option), Replace{arguments[replace_option]},
                                    arguments.given(originals_option)};
  const bool is_folder = settings.format.write == nullptr;
  if (settings.path.empty() || (is_folder && settings.path == "-"))
    arguments.refuse(export_output_option, is_folder ? "a folder for yolo" : "a file");
  if (!is_folder && (settings.path.ends_with('/') ||
                     status_of(settings.path).value_or(FileStatus{}).type == FileStatus::Type::folder))
    arguments.refuse(export_output_option, "a file");
  const std::string first = is_folder ? join(settings.path, "labels") : settings.path;
  if (first != "-" && exists(first) && settings.replace == Replace::no)
    throw UsageError(with_cure(first + " exists", Cure::replace));
  return settings;
}

int run_export(const Arguments& arguments) {
  exchange::Exporter exporter(read_export(arguments));
  std::size_t left_out = 0;
  pipeline::for_each_record([&](const Record& record) {
    std::string cause = record.failed() ? "failed earlier: " + record.error.message : "";
    try {
      if (cause.empty()) exporter.add(record);
    } catch (const InputError& error) {
      cause = fmt::format("{}: {}", record.where(), error.what());
    }
    if (!cause.empty() && left_out++ < failures_shown) say(cause);
  });
  InputGuard inputs;
  inputs.protect("-");
  exporter.write(inputs);
  std::size_t faces = 0;
  for (const labels::Photo& photo : exporter.labelled().photos) faces += photo.faces.size();
  notice(fmt::format("photos: {}; faces: {}; records left out: {}", exporter.labelled().photos.size(), faces,
                     left_out));
  return left_out == 0 ? 0 : some_failed;
}

int run_import(const Arguments& arguments) {
  if (arguments.operands.size() != 1)
    throw UsageError("import takes one file or folder, as in 'import labels.json --from coco'");
  DraftFile out("-", Replace::no);
  std::size_t photos = 0, faces = 0, failed = 0;
  exchange::import_labels(
      {arguments[from_format_option], arguments.operands[0], arguments.if_given(root_option).value_or(""),
       arguments.if_given(class_option).value_or(std::vector<std::string>())},
      [&](const Record& record) {
        out.write(format_record(record));
        ++photos;
        if (!record.failed()) faces += record.faces.value().size();
        if (record.failed() && failed++ < failures_shown) say(record.error.message);
      });
  out.finish();
  notice(fmt::format("photos: {}; faces: {}; errors: {}", photos, faces, failed));
  return failed == 0 ? 0 : some_failed;
}

}  // namespace

Command export_command() {
  return {
      .usage = {.name = "export",
                .summary = "Write records as another tool's labels",
                .description = "Takes records on stdin. Photos go by their records' names, also those "
                               "without a face. Boxes are those of the upright picture, clipped to it. For "
                               "coco, masks that segment wrote become run lengths.",
                .options = {to_option, export_output_option, points_option, originals_option, replace_option},
                .examples = {{"For a spreadsheet",
                              "facemill detect samples/ | facemill export --to csv -o faces.csv"},
                             {"A set for training YOLO's poses",
                              "facemill detect samples/ | facemill export --to yolo --points 5 -o set/"}}},
      .run = run_export};
}

Command import_command() {
  return {
      .usage =
          {.name = "import",
           .summary = "Make records of another tool's labels",
           .description = "Writes a record for each photo that the labels name, and looks at each for its "
                          "size and orientation. Any step then trusts their faces.",
           .options = {from_format_option, root_option, class_option},
           .examples =
               {{"Hide what was marked in CVAT",
                 "facemill import annotations.xml --from cvat --root photos/ | facemill redact -o public/"}}},
      .operands = "FILE|DIR",
      .run = run_import};
}

}  // namespace facemill::cli
