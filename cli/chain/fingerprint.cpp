#include "cli/chain/fingerprint.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/chain/output_options.h"
#include "cli/chain/plan.h"
#include "cli/chain/video_options.h"
#include "core/hash.h"
#include "core/system/file.h"
#include "core/text.h"
#include "pipeline/faces/face_tools.h"
#include "steps/options/face_options.h"

namespace facemill::cli {

using namespace pipeline;

namespace {

/// Leaves out what is at its default, so that an option added in a later version changes nothing.
std::uint64_t hash_options(const Arguments& arguments, const Options& options, std::uint64_t hash) {
  std::set<std::string> settings;
  for (const OptionInfo& option : options) {
    if (arguments.changes(option))
      settings.insert(fmt::format("{}={}", option.name, arguments.spelled(option)));
  }
  for (const std::string& setting : settings) hash = hash_of(setting, hash);
  return hash;
}

}  // namespace

std::set<std::string> files_named_in(const Arguments& arguments, const Options& options) {
  std::set<std::string> files;
  for (const OptionInfo& option : options) {
    if (!arguments.given(option) || option.value.find("FILE") == std::string::npos) continue;
    const std::string value = arguments.spelled(option);
    files.insert(value);
    for (const std::string_view part : split(value, ',')) files.emplace(part);
  }
  std::erase_if(files, [](const std::string& path) {
    return !names_a_file(path) || status_of(path).value_or(FileStatus{}).type != FileStatus::Type::regular;
  });
  return files;
}

Fingerprint fingerprint_of(const Plan& plan, const std::vector<StepCall>& calls) {
  const InputSettings& inputs = plan.inputs;
  Fingerprint print;
  print.inputs = hash_of(
      fmt::format("{}/{} {} {}", inputs.shard.index, inputs.shard.count, inputs.from_outputs, inputs.root));
  for (const std::string& operand : inputs.operands) {
    print.inputs = hash_of(operand.substr(0, operand.find_last_not_of('/') + 1), print.inputs);
  }
  if (inputs.media.shards) print.inputs = hash_of("shards", print.inputs);
  if (inputs.media.videos) print.inputs = hash_of(inputs.media.images ? "all media" : "videos", print.inputs);
  if (inputs.originals) print.inputs = hash_of("originals", print.inputs);
  if (inputs.all_pages) print.inputs = hash_of("all pages", print.inputs);
  print.steps = hash_options(calls.front().arguments, steps::face_options(), 0);
  print.steps = hash_options(calls.front().arguments, no_face_options(), print.steps);
  print.steps = hash_options(calls.front().arguments, video_result_options(), print.steps);
  for (const auto& [type, arguments] : calls) {
    print.steps = hash_options(arguments, type.usage.options + Options{metadata_option},
                               hash_of(type.usage.name, print.steps));
    print.steps =
        hash_options(arguments, {output_option, format_option, quality_option, sidecar_option}, print.steps);
  }
  for (const Link& link : plan.chain) {
    if (link.destination && link.destination->max_samples != 0)
      print.steps = hash_of(std::to_string(link.destination->max_samples), print.steps);
  }
  if (plan.records.empty() || plan.records == "-") return print;
  std::vector<std::string> models = plan.tracks.search ? face_models(plan.faces) : std::vector<std::string>();
  for (const Link& link : plan.chain)
    models.insert(models.end(), link.step.models.begin(), link.step.models.end());
  // Each goes on a line of the journal.
  for (const std::string& model : models) print.models.insert(printable(model));
  for (const std::string& path : plan.named_files)
    print.files = hash_of(text_of(read_file(path)), print.files);
  return print;
}

}  // namespace facemill::cli
