// Version 1 differs from the current journal in these ways:
//
//   facemill-resume 1 INPUTS STEPS MODELS   MODELS is one hash of them all
//   f FILES BY_NAME                         the rest of the head
//   r LINE INPUT N BYTES... SAMPLES... KEY...   N numbers: each sink's bytes, then its samples if any tar has
//   parts
//
// The earliest ones have no f, c, z or s lines. Their runs dealt tars by name, and checked no outputs.
#include "pipeline/resume/migration.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.h"
#include "core/hash.h"
#include "core/system/draft_file.h"
#include "core/system/lines.h"
#include "core/system/messages.h"
#include "core/text.h"
#include "pipeline/faces/face_tools.h"
#include "pipeline/records/json.h"

namespace facemill::pipeline {
namespace {

struct OldHead {
  Journal::Head head;
  std::uint64_t models = 0;
  bool is_earliest = true;
};

std::optional<OldHead> read_old_head(const File& file, const std::string& path) {
  LineReader reader(bytes_from(file));
  const std::string header = reader.next();
  if (!header.starts_with("facemill-resume 1 ")) return {};
  const std::vector<std::uint64_t> numbers = Journal::numbers_in(header, path);
  if (numbers.size() != 4) return {};
  OldHead old;
  old.head.fingerprint.inputs = numbers[1];
  old.head.fingerprint.steps = numbers[2];
  old.head.takes_turns = false;
  old.head.release = "0.1.0";
  old.models = numbers[3];
  const std::string second = reader.next();
  if (!second.starts_with('f') || !Journal::is_whole(second)) return old;
  const std::vector<std::uint64_t> more = Journal::numbers_in(second, path);
  if (more.size() < 2) return {};
  old.head.fingerprint.files = more[0];
  old.head.takes_turns = more[1] == 0;
  old.is_earliest = false;
  return old;
}

/// Each step joined the names of its own models and of the face stage's, in a way of its own.
std::uint64_t old_hash_of_models(const Plan& plan) {
  std::uint64_t hash = 0;
  for (const Link& link : plan.chain) {
    const bool searches = link.step.faces && link.step.faces->detail != FaceNeeds::Detail::given;
    std::string faces = searches ? fmt::format("{}", fmt::join(face_models(plan.faces), " ")) : "";
    constexpr std::string_view label = "reference photos:";
    if (const std::size_t at = faces.find(label); at != std::string::npos) faces.erase(at, label.size());
    const std::string own = fmt::format("{}", fmt::join(link.step.models, " "));
    hash = hash_of(link.name == "crop"                  ? faces + " " + own
                   : link.name == "embed"               ? faces + own
                   : link.name == "segment" && searches ? own + " " + faces
                                                        : own + faces,
                   hash);
  }
  return hash;
}

/// What the records tell that the journal does not.
struct Evidence {
  Installed named;    ///< The models that they name.
  Installed missing;  ///< The preferred models in whose place they name another.
  HashSet gone;       ///< The lines whose photos are gone, along with some of their outputs.
};

Evidence read_evidence(const std::string& records, bool looks_for_files) {
  Evidence evidence;
  const File file = File::to_read(records);
  LineReader reader(bytes_from(file));
  for (std::string line = reader.next(); Journal::is_whole(line); line = reader.next()) {
    const Record record = parse_record(line, "");
    for (const std::string_view name : split(record.detector, ',')) evidence.named.emplace(name);
    evidence.named.insert({record.landmarker, record.segmenter});
    if (record.detector.starts_with("blazeface")) evidence.missing.insert("yunet");
    if (record.search == "thorough" && record.detector.find(',') == std::string::npos)
      evidence.missing.insert("centerface");
    if (record.landmarker == "facemesh" || record.landmarker == "facemesh-iris")
      evidence.missing.insert("facemesh-v2");
    if (record.segmenter == "selfie") evidence.missing.insert("modnet");
    const auto is_lost = [](const Output& output) { return !exists(output.path); };
    if (looks_for_files && !exists(record.path) && std::ranges::any_of(record.all_outputs(), is_lost))
      evidence.gone.insert(hash_of(line));
  }
  return evidence;
}

/// The plan whose models have the old hash. If there is none, it is the likeliest.
Plan plan_with_old_models(const Plan& plan, const Planner& planner, std::uint64_t hash,
                          const Evidence& evidence) {
  if (old_hash_of_models(plan) == hash) return plan;
  // First go the models that the records rule out. Of those that they are silent about, the larger ones go
  // next, since they were added later.
  const std::array<Installed, 3> rounds{evidence.missing, Installed{"facemesh-v2", "centerface", "modnet"},
                                        Installed{"yunet", "hair", "facemesh-iris"}};
  Installed installed = plan.faces.installed;
  for (const Installed& doubted : rounds) {
    std::erase_if(installed, [&](const std::string& name) {
      return doubted.contains(name) && !evidence.named.contains(name);
    });
    if (Plan without = planner(installed); old_hash_of_models(without) == hash) return without;
  }
  return plan;
}

std::string migrated_entry(const std::vector<std::uint64_t>& old, const Plan& plan, const HashSet& gone) {
  if (old.size() < 3 || old[2] > old.size() - 3) return {};
  const bool has_parts = std::ranges::any_of(
      plan.chain, [](const Link& link) { return link.destination && link.destination->max_samples != 0; });
  const std::size_t sinks = has_parts ? old[2] / 2 : old[2];
  std::vector<std::uint64_t> numbers{old[0], old[1], sinks};
  for (std::size_t i = 0; i < sinks; ++i)
    numbers.insert(numbers.end(), {old[3 + i], has_parts ? old[3 + sinks + i] : 0});
  // Outputs that a record has not claimed are not looked for, and so are not made again.
  if (gone.contains(old[0]))
    notice("some finished photos are gone, and so are their outputs; their records stay");
  if (!gone.contains(old[0]))
    numbers.insert(numbers.end(), std::span(old).subspan(3 + old[2]).begin(), std::span(old).end());
  return Journal::line_of('r', numbers);
}

}  // namespace

void migrate_journal(const std::string& records, const Plan& plan, const Planner& planner) {
  const std::string path = records + ".resume";
  const std::optional<FileStatus> status = status_of(records);
  if (!status || !exists(path)) return;
  const File file = File::to_update(path);
  file.lock();
  std::optional<OldHead> old = read_old_head(file, path);
  LineReader reader(bytes_from(file));
  for (int head_lines = old && !old->is_earliest ? 2 : 1; head_lines > 0; --head_lines) reader.next();
  std::string line = reader.next();
  // A run that has done nothing starts afresh.
  if (!old || (status->size == 0 && line.empty())) return;

  const bool is_plain = !old->is_earliest && old_hash_of_models(plan) == old->models;
  const Evidence evidence = is_plain ? Evidence() : read_evidence(records, old->is_earliest);
  const Plan begun = plan_with_old_models(plan, planner, old->models, evidence);
  Journal::Head& head = old->head;
  head.installed = begun.faces.installed;
  head.fingerprint.models = old_hash_of_models(begun) == old->models
                                ? begun.fingerprint.models
                                : std::set<std::string>{"some that it did not name"};
  if (old->is_earliest) head.fingerprint.files = begun.fingerprint.files;
  head.require(begun.fingerprint);

  DraftFile migrated(path, Replace::yes);
  migrated.write(head.text());
  std::uint64_t entries = 0;
  for (; Journal::is_whole(line); line = reader.next()) {
    entries += line.starts_with('r') ? 1 : 0;
    migrated.write(
        line.starts_with('r') ? migrated_entry(Journal::numbers_in(line, path), begun, evidence.gone) : line);
  }
  if (old->is_earliest) migrated.write(Journal::line_of('s', {&entries, 1}));
  migrated.finish();
}

std::optional<Journal::Head> peek_any_version(const std::string& path) try {
  const std::optional<OldHead> old = read_old_head(File::to_read(path), path);
  return old ? old->head : Journal::peek(path);
} catch (const Error&) {
  return {};
}

}  // namespace facemill::pipeline
