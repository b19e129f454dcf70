#include "cli/chain/fingerprint.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/chain/output_options.h"
#include "cli/chain/settings.h"
#include "cli/chain/video_options.h"
#include "core/hash.h"
#include "core/text.h"
#include "pipeline/resume/journal.h"
#include "steps/registry.h"

namespace facemill::cli {

using namespace pipeline;

namespace {

/// Leaves out what is at its default, so that an option added in a later version changes nothing.
std::uint64_t hash_options(const Arguments& arguments, const Options& options, std::uint64_t hash) {
  std::vector<std::string> settings;
  for (const OptionInfo& option : options) {
    if (!arguments.given(option)) continue;
    const std::string value = arguments.spelled(option);
    if (option.value.empty() || value != arguments.find(option.name)->fallback) {
      settings.push_back(fmt::format("{}={}", option.name, value));
    }
  }
  std::sort(settings.begin(), settings.end());
  for (const std::string& setting : settings) hash = hash_of(setting, hash);
  return hash;
}

}  // namespace

std::vector<std::string> files_named_in(const std::vector<StepCall>& calls) {
  std::set<std::string> files;
  for (const auto& [type, arguments] : calls) {
    for (const OptionInfo& option : type.usage.options + steps::face_options()) {
      if (!arguments.given(option) || option.value.find("FILE") == std::string::npos) continue;
      const std::string value = arguments.spelled(option);
      files.insert(value);
      for (const std::string_view part : split(value, ',')) files.emplace(part);
    }
  }
  std::erase_if(files, [](const std::string& path) {
    return !names_a_file(path) || status_of(path).value_or(FileStatus{}).type != FileStatus::Type::regular;
  });
  return {files.begin(), files.end()};
}

Fingerprint fingerprint_of(const Settings& settings, const std::vector<StepCall>& calls) {
  const InputSettings& inputs = settings.inputs;
  Fingerprint print;
  print.inputs = hash_of(
      fmt::format("{}/{} {} {}", inputs.shard.index, inputs.shard.count, inputs.from_outputs, inputs.root));
  for (const std::string& operand : inputs.operands) {
    print.inputs = hash_of(operand.substr(0, operand.find_last_not_of('/') + 1), print.inputs);
  }
  if (inputs.media.videos) print.inputs = hash_of(inputs.media.images ? "all media" : "videos", print.inputs);
  if (inputs.all_pages) print.inputs = hash_of("all pages", print.inputs);
  print.steps = hash_options(calls.front().arguments, steps::face_options(), 0);
  print.steps = hash_options(calls.front().arguments, no_face_options(), print.steps);
  print.steps = hash_options(calls.front().arguments, video_options(), print.steps);
  for (const auto& [type, arguments] : calls) {
    print.steps = hash_options(arguments, type.usage.options + Options{metadata_option},
                               hash_of(type.usage.name, print.steps));
    print.steps =
        hash_options(arguments, {output_option, format_option, quality_option, sidecar_option}, print.steps);
  }
  for (const Link& link : settings.chain) {
    if (link.destination && link.destination->max_samples != 0)
      print.steps = hash_of(std::to_string(link.destination->max_samples), print.steps);
  }
  for (const Link& link : settings.chain) print.models = hash_of(link.plan.models, print.models);
  if (settings.records.empty() || settings.records == "-") return print;
  for (const std::string& path : settings.named_files)
    print.files = hash_of(text_of(read_file(path)), print.files);
  return print;
}

bool job_deals_tars_by_hash(const std::string& records, Shard shard) {
  constexpr int most_asked = 4096;
  const auto head_of = [&](int index) {
    return Journal::peek(PathTemplate(records).fill({.shard = index}) + ".resume");
  };
  // One journal tells, since every later shard has followed the first.
  std::optional<Journal::Head> head = head_of(shard.index);
  for (int index = 0; !head && index < std::min(shard.count, most_asked); ++index) head = head_of(index);
  return head && head->tars_by_hash;
}

}  // namespace facemill::cli
