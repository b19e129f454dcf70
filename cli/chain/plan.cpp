#include "cli/chain/plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/chain/fingerprint.h"
#include "cli/chain/output_options.h"
#include "cli/chain/video_options.h"
#include "cli/common_options.h"
#include "cli/terminal.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/messages.h"
#include "core/system/resources.h"
#include "core/text.h"
#include "core/version.h"
#include "pipeline/resume/resumed_plan.h"
#include "steps/options/face_options.h"
#include "steps/registry.h"
#include "vision/models/catalog.h"

namespace facemill::cli {

namespace {

using namespace pipeline;
using Kind = Destination::Kind;
using Makes = StepPlan::Makes;
using pipeline::CodecChoice;

constexpr std::size_t usual_max_memory = 4'000'000'000;

const auto no_face_option = option::choice<NoFace>(
    "--no-face", {{"skip", NoFace::skip}, {"copy", NoFace::copy}, {"fail", NoFace::fail}},
    "When no face is left: write nothing, pass the picture on as it is, or reject it", "skip");
const auto records_option = option::text(
    {"--records", "FILE", "Write the records there instead of to stdout; - shows them even on a terminal"});

const auto resume_option =
    option::flag("--resume", "Go on from where the --records file ends, and retry its failures");
const auto shard_option =
    option::text({"--shard", "I/N", "Take only part I of N of the inputs, counting from 0"});
const auto root_option = option::text({"--root", "DIR", "Name each input by its path below this folder"});
const auto from_outputs_option =
    option::choice<bool>("--input", {{"source", false}, {"outputs", true}},
                         "For records on stdin: start from the photo, or from the files written", "source");
const auto null_option = option::flag("--null", "Paths on stdin end with NUL, as from find -print0", "-0");
const auto pages_option =
    option::choice<bool>("--pages", {{"first", false}, {"all", true}},
                         "Which pages of a TIFF and frames of an animation to take", "first");
const auto media_option =
    option::choice<Media>("--media",
                          {{"images", {true, false}},
                           {"videos", {false, true}},
                           {"shards", {false, false, true}},
                           {"all", {true, true}}},
                          "What to take from a folder; all is images and videos", "images");
const auto max_samples_option = option::integer(
    {"--max-samples", "N", "Start the next tar, numbered by {part}, after so many"}, 1, 1'000'000'000);
const auto max_pixels_option = option::amount({"--max-pixels", "N", "Refuse larger pictures", "250M"});
const auto max_memory_option = option::amount(
    {"--max-memory", "BYTES",
     "Host memory for the files and pictures in hand; by default 4G, or half of what the process may use"});
const auto stats_option =
    option::flag("--stats", "Report the time of each stage, the decoders used and peak memory");
const auto quiet_option = option::flag("--quiet", "No progress, notices or summary", "-q");
const auto decoder_option = option::choice<CodecChoice>(
    "--decoder", {{"auto", CodecChoice::by_load}, {"cuda", CodecChoice::card}, {"opencv", CodecChoice::host}},
    "Who decodes and encodes JPEGs in a GPU run: the card, which the host helps if it falls behind; the card "
    "alone; or the host, which then decodes clips too",
    "auto");

Shard read_shard(const Arguments& arguments) {
  if (!arguments.given(shard_option)) return {};
  const std::string text = arguments[shard_option];
  const std::vector<std::string_view> parts = split(text, '/');
  const int count = parse_number(parts.back(), 1, std::numeric_limits<int>::max()).value_or(0);
  const std::optional<int> index = parse_number(parts.front(), 0, count - 1);
  if (parts.size() != 2 || !index) arguments.refuse(shard_option, "I/N with I from 0 to N - 1, such as 0/8");
  return {*index, count};
}

InputSettings read_inputs(const Arguments& arguments) {
  InputSettings inputs{arguments.operands,
                       arguments.given(null_option),
                       arguments[from_outputs_option],
                       arguments.given(originals_option),
                       arguments.if_given(root_option).value_or(""),
                       read_shard(arguments),
                       arguments[pages_option],
                       arguments[media_option]};
  const std::vector<std::string>& operands = inputs.operands;
  if (std::count(operands.begin(), operands.end(), "-") > 1) throw UsageError("stdin can be read only once");
  if (!operands.empty() && (inputs.nul_ended || inputs.from_outputs)) {
    throw UsageError(fmt::format("{} is about what stdin holds, so it takes no input such as {}",
                                 inputs.nul_ended ? "-0" : "--input outputs", operands.front()));
  }
  for (const std::string& operand : operands) {
    if (has_extension(operand, "jsonl")) {
      throw UsageError(fmt::format("records are read from stdin: write '< {}'", operand));
    }
  }
  const auto is_folder = [](const std::string& path) {
    return status_of(path).value_or(FileStatus{}).type == FileStatus::Type::folder;
  };
  if (arguments.changes(media_option) && std::ranges::none_of(operands, is_folder))
    notice("--media has nothing to act on: no folder was named");
  return inputs;
}

Yield yield_after(const StepPlan& step, Yield given) {
  if (step.makes == Makes::nothing) return given;
  if (step.makes != Makes::per_view)
    return {step.content, step.makes == Makes::per_face, step.makes == Makes::cells, step.format};
  return {step.content == Content::photo ? given.content : step.content, given.per_face};
}

/// Steps that name one tar add members to the same samples.
void share_tar(std::span<Link> chain) {
  Destination& own = chain.back().destination.value();
  for (std::size_t link = 0; own.kind == Kind::tar && link + 1 < chain.size(); ++link) {
    const std::optional<Destination>& other = chain[link].destination;
    if (!other || other->path != own.path) continue;
    if (!own.joins) own.joins = link;
    own.field = own.makes == Content::mask ? "mask" : chain.back().name;
    if (other->field == own.field) own.field += std::to_string(chain.size());
  }
}

void read_parts(std::vector<Link>& chain, const Arguments& arguments) {
  bool is_used = false;
  for (Link& link : chain) {
    if (!link.destination || !link.destination->parts.has(PathTemplate::Field::part)) continue;
    if (!arguments.given(max_samples_option)) throw UsageError("{part} needs --max-samples N");
    link.destination->max_samples = arguments[max_samples_option];
    is_used = true;
  }
  if (arguments.given(max_samples_option) && !is_used)
    throw UsageError("--max-samples needs a tar with {part} in its name, as in -o 'set-{part}.tar'");
}

std::vector<Link> read_chain(const std::vector<StepCall>& calls, const FacePlan& faces, Shard shard) {
  std::vector<Link> chain;
  Yield yield;
  image::Keep keep;
  for (const auto& [type, arguments] : calls) {
    if (yield.content == Content::tensor || yield.cells) {
      throw UsageError(fmt::format("no step can follow {}, which makes {}", chain.back().name,
                                   yield.cells ? "sheets" : "tensors"));
    }
    Link& link = chain.emplace_back(Link{std::string(type.usage.name), type.plan(arguments, faces)});
    yield = yield_after(link.step, yield);
    if (link.step.sanitises) keep = {.panorama = true};
    link.keep = keep = read_kept_metadata(arguments, keep);
    if (arguments.given(output_option)) {
      if (has_extension(arguments[output_option], "jsonl") ||
          has_extension(arguments[output_option], "json")) {
        throw UsageError("-o is for pictures; records go to stdout, or to --records FILE");
      }
      link.destination = read_destination(arguments, yield, shard.index, shard.count);
      share_tar(chain);
    } else if (chain.size() == calls.size() && link.step.makes != Makes::nothing) {
      throw UsageError(fmt::format("{} needs -o to say where its results go, as in '-o out/'", link.name));
    } else if (arguments.given(format_option) || arguments.given(quality_option) ||
               arguments.given(sidecar_option)) {
      throw UsageError(fmt::format(
          "--format, --quality and --sidecar go with the step that has the -o, not {}", link.name));
    }
  }
  read_parts(chain, calls.front().arguments);
  return chain;
}

/// The files that a run writes only one of, with "-" for stdout.
std::vector<std::string> run_files(const Plan& plan) {
  std::vector<std::string> paths;
  for (const Link& link : plan.chain) {
    if (link.destination && !link.destination->path.empty() && !link.destination->joins)
      paths.push_back(link.destination->path);
  }
  return paths;
}

std::string read_records(const Arguments& arguments, const Plan& plan) {
  std::vector<std::string> paths = run_files(plan);
  const bool stdout_taken = std::find(paths.begin(), paths.end(), "-") != paths.end();
  std::string records = stdout_taken || stdout_is_a_terminal() ? "" : "-";
  if (arguments.given(records_option)) {
    records = arguments[records_option];
    if (records.empty()) arguments.refuse(records_option, "a file");
    const Shard shard = plan.inputs.shard;
    const bool shareable = records == "-" || records.starts_with("/dev/");
    records = path_of_run_file("--records", records, shard.index, shareable ? 1 : shard.count);
  }
  paths.push_back(records);
  std::sort(paths.begin(), paths.end());
  if (const auto twice = std::adjacent_find(paths.begin(), paths.end()); twice != paths.end()) {
    throw UsageError(fmt::format("two things would be written to {}", *twice == "-" ? "stdout" : *twice));
  }
  return records;
}

std::optional<float> read_unique(const Plan& plan) {
  const face::People& people = plan.faces.options.people;
  if (!people.unique) return {};
  if (!plan.requires_faces())
    throw UsageError("--unique needs a step that looks at faces; put 'detect +' first");
  if (plan.sanitises()) throw UsageError("--unique would leave repeated faces visible; run it before redact");
  return models::find_manifest(people.embedder, models::Role::embedder).output.max_distance;
}

/// Notes the options that say more than their defaults do, and have a subject.
void note_options(const Arguments& arguments, const Options& options, Plan& plan) {
  for (const OptionInfo& option : options) {
    if (option.subject != Subject::any && arguments.changes(option))
      plan.options.emplace(option.name, option.subject);
  }
}

void refuse_idle_filters(const Plan& plan) {
  const bool cuts_crops = std::ranges::any_of(plan.chain, [](const Link& link) {
    return link.step.makes == Makes::per_face && link.step.content != Content::tensor;
  });
  for (const auto& [name, subject] : plan.options) {
    if (subject == Subject::faces && !plan.uses_faces())
      throw UsageError(fmt::format("{} needs a step that looks at faces; put 'detect +' first", name));
    if (subject == Subject::crops && !cuts_crops)
      throw UsageError(fmt::format("{} needs a step that cuts crops, such as align or crop", name));
  }
}

void check_resumable(const Plan& plan) {
  if (plan.records.empty() || plan.records == "-") {
    throw UsageError("--resume keeps its place in the records: add --records FILE");
  }
  if (plan.writes_to(Kind::sheets) || plan.writes_to_stdout()) {
    throw UsageError("--resume cannot go on with sheets or with stdout; run it anew with --existing replace");
  }
}

Plan plan_chain(const std::vector<StepCall>& calls, const Installed& installed) {
  const Arguments& arguments = calls.front().arguments;
  Plan plan = read_run_options(arguments, installed);
  plan.chain = read_chain(calls, plan.faces, plan.inputs.shard);
  for (const auto& [type, own] : calls) {
    note_options(own, output_options() + type.usage.options, plan);
    plan.named_files.merge(files_named_in(own, type.usage.options));
  }
  complete_plan(arguments, plan);
  if (plan.resume) check_resumable(plan);
  plan.fingerprint = fingerprint_of(plan, calls);
  return plan;
}

}  // namespace

Options no_face_options() { return {no_face_option}; }

Options run_options() {
  Options options{records_option,    existing_option,     resume_option,      shard_option,
                  root_option,       from_outputs_option, originals_option,   null_option,
                  pages_option,      media_option,        max_samples_option, max_pixels_option,
                  max_memory_option, stats_option,        quiet_option,       decoder_option};
  const Options device = device_options();
  options.insert(options.end(), device.begin(), device.end());
  return options;
}

bool is_quiet(const Arguments& arguments) { return arguments.given(quiet_option); }

Plan read_run_options(const Arguments& arguments, const Installed& installed) {
  Plan plan{
      .faces = {steps::read_face_options(arguments), installed},
      .no_face = arguments[no_face_option],
      .inputs = read_inputs(arguments),
      .device = read_device(arguments),
      .max_memory =
          arguments.if_given(max_memory_option).value_or(std::min(usual_max_memory, usable_memory() / 2)),
      .max_clip_memory = arguments.if_given(max_memory_option).value_or(usable_memory()),
      .max_pixels = static_cast<Index>(arguments[max_pixels_option]),
      .existing = arguments[existing_option],
      .resume = arguments.given(resume_option),
      .stats = arguments.given(stats_option),
      .release = FACEMILL_VERSION,
  };
  plan.codec = arguments[decoder_option];
  if (plan.codec == CodecChoice::card) {
    if (plan.device.kind == devices::Choice::Kind::cpu)
      throw UsageError(fmt::format("--decoder {} needs a GPU", arguments.spelled(decoder_option)));
    if (plan.device.kind == devices::Choice::Kind::automatic) {
      plan.device.kind = devices::Choice::Kind::listed_gpus;
      plan.device.listed = {0};
    }
  }
  return plan;
}

void complete_plan(const Arguments& arguments, Plan& plan) {
  plan.unique = read_unique(plan);
  plan.clips = read_clip_settings(arguments, plan);
  note_options(arguments, steps::face_options() + video_options(), plan);
  if (plan.inputs.originals) plan.options.emplace(originals_option.name, Subject::redacted_record);
  refuse_idle_filters(plan);
  plan.named_files.merge(files_named_in(arguments, steps::face_options()));
  plan.plan_face_stage();
  plan.records = read_records(arguments, plan);
}

Plan read_plan(const std::vector<StepCall>& calls) {
  const Arguments& arguments = calls.front().arguments;
  if (!arguments.given(resume_option)) return plan_chain(calls, installed_models());
  return plan_as_begun(
      [&](const Installed& installed) { return plan_chain(calls, installed); },
      [&](int shard) { return PathTemplate(arguments[records_option]).fill({.shard = shard}); });
}

}  // namespace facemill::cli
