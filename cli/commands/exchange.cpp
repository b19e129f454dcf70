// The commands that exchange labels with other tools: export and import.
#include <fmt/format.h>

#include <string>
#include <vector>

#include "cli/commands/commands.h"
#include "cli/common_options.h"
#include "cli/exit_status.h"
#include "cli/terminal.h"
#include "collection/exchange/export.h"
#include "collection/exchange/import.h"
#include "collection/exchange/xmp_export.h"
#include "collection/exchange/xmp_import.h"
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
const auto export_output_option = option::text({"--output", "FILE|DIR",
                                                "The file, or - for stdout. For yolo it is a folder, and for "
                                                "xmp too, unless sidecars lie beside the photos",
                                                "-", "-o"});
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

/// Returns how many of the records on stdin were left out.
std::size_t add_records(auto& exporter) {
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
  return left_out;
}

int export_xmp(const Arguments& arguments) {
  for (const OptionInfo& option : Options{points_option, replace_option}) {
    if (arguments.given(option))
      throw UsageError(
          fmt::format("{} does not go with xmp, which adds boxes and names to sidecars", option.name));
  }
  const std::string folder = arguments.if_given(export_output_option).value_or("");
  if (folder == "-" || has_extension(folder, "xmp"))
    arguments.refuse(export_output_option, "a folder for xmp");
  exchange::XmpExporter exporter(folder, arguments.given(originals_option));
  const std::size_t left_out = add_records(exporter);
  const auto [sidecars, faces, named, disputed] = exporter.counts();
  if (disputed != 0)
    notice(fmt::format("faces that keep the other name that another program gave them: {}", disputed));
  notice(fmt::format("sidecars written: {}; faces: {}; with a name: {}; records left out: {}", sidecars,
                     faces, named, left_out));
  return left_out == 0 ? 0 : some_failed;
}

int run_export(const Arguments& arguments) {
  if (arguments[to_option].is_xmp) return export_xmp(arguments);
  exchange::Exporter exporter(read_export(arguments));
  const std::size_t left_out = add_records(exporter);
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
  const exchange::Format format = arguments[from_format_option];
  if (format.is_xmp && (arguments.operands.empty() || arguments.given(class_option)))
    throw UsageError("import --from xmp takes photos, sidecars or folders of them, and no --class");
  if (!format.is_xmp && arguments.operands.size() != 1)
    throw UsageError("import takes one file or folder, as in 'import labels.json --from coco'");
  DraftFile out("-", Replace::no);
  std::size_t photos = 0, faces = 0, failed = 0;
  const bool lists_inputs = stdout_is_a_terminal();
  const auto write = [&](const Record& record) {
    lists_inputs ? show_record(record) : out.write(format_record(record));
    ++photos;
    if (!record.failed() && record.faces) faces += record.faces->size();
    if (record.failed() && failed++ < failures_shown && !lists_inputs) say(record.error.message);
  };
  const std::string root = arguments.if_given(root_option).value_or("");
  const std::vector<std::string> classes =
      arguments.if_given(class_option).value_or(std::vector<std::string>());
  format.is_xmp ? exchange::import_xmp(arguments.operands, root, write)
                : exchange::import_labels({format, arguments.operands[0], root, classes}, write);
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
                             {"Names for a photo manager",
                              "facemill detect samples/ | facemill export --to xmp -o sidecars/"},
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
               {{"Spread a photo manager's names", "facemill import --from xmp library/ | facemill cluster"},
                {"Hide what was marked in CVAT",
                 "facemill import annotations.xml --from cvat --root photos/ | facemill redact -o public/"}}},
      .operands = "FILE|DIR...",
      .run = run_import};
}

}  // namespace facemill::cli
