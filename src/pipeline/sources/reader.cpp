#include "pipeline/sources/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/cure.h"
#include "core/system/file.h"
#include "core/system/file_system.h"
#include "core/system/resources.h"
#include "pipeline/plan/tuning.h"
#include "pipeline/records/json.h"
#include "pipeline/records/redaction.h"
#include "pipeline/sources/clip_inputs.h"
#include "pipeline/sources/given_faces.h"
#include "pipeline/sources/list_reader.h"
#include "pipeline/sources/pipes.h"

namespace facemill::pipeline {
namespace {

/// Beyond this, a file's first bytes must be an image's before the rest is read.
constexpr std::size_t large_file_bytes = std::size_t{32} << 20U;

void check_length(std::uint64_t bytes) {
  if (bytes > image::max_file_bytes)
    throw InputError("too_large", fmt::format("over {} bytes", image::max_file_bytes));
}

Bytes read_image(const Blob& file) {
  if (file.size() > large_file_bytes) image::require_image(file.read_range(0, image::signature_bytes));
  check_length(file.size());
  return file.read_range(0, file.size());
}

Blob whole_file(const std::string& path) try {
  if (path == "-") throw source_is_gone();
  return Blob::of_file(path);
} catch (const InputError&) {
  if (is_pipe(path)) throw source_is_gone();
  throw;
}

/// Under a control group, allocating too much does not fail, but gets the whole run killed.
void check_memory(const image::Info& info) {
  const std::size_t needed = tuning::cpu_working_copies * info.stored_size.area() * info.pixel_format.bytes();
  if (needed <= usable_memory()) return;
  throw InputError("out_of_memory", fmt::format("it needs about {} MiB, and this process may use {}",
                                                needed >> 20U, usable_memory() >> 20U));
}

void reject_for_lack_of_copy(Record& record) {
  record.reject(
      "redacted",
      with_cure(record.where() + ": it is redacted, and lists no redacted photo of its size to start from",
                Cure::use_originals));
}

}  // namespace

Reader::Reader(const Plan& plan, Stats& stats)
    : plan_(plan),
      stats_(stats),
      namer_(plan.inputs.root),
      tars_(tuning::share_of(plan.max_memory, tuning::tar_index_share)),
      carries_side_files_(!plan.sanitises() && (plan.writes_to(Destination::Kind::tar) ||
                                                plan.writes_to(Destination::Kind::files))) {}

bool Reader::read(Task& task) {
  const Stopwatch::Lap lap(stats_.read);
  Record& record = task.item.record;
  if (!task.origin.line.empty()) {
    record =
        parse_record(std::exchange(task.origin.line, {}), fmt::format("line {}", task.origin.line_number));
    record.name = namer_.name(record);
  }
  if (record.failed() || task.origin.passes_through) return false;
  if (record.redacted || plan_.sanitises()) stats_.meet(Subject::redacted_record);
  const bool wants_copy = record.redacted && plan_.reads_redacted_copies();
  const std::optional<Record> copy = wants_copy && !task.frame ? redacted_copy_of(record) : std::nullopt;
  if (wants_copy && !copy) {
    reject_for_lack_of_copy(record);
    return false;
  }
  if (task.frame) return true;
  if (plan_.finish_unread && plan_.finish_unread(record)) return false;
  if (!attempt_on(task, [&] { read_and_check(task, copy); })) task.file.bytes = Bytes();
  return !record.failed();
}

void Reader::read_and_check(Task& task, const std::optional<Record>& copy) {
  Record& record = task.item.record;
  const Record& source = copy ? *copy : record;
  read_file(task, source);
  task.file.info = image::probe(task.file.bytes, plan_.max_pixels, source.frame.value_or(0));
  if (copy && task.file.info.size() != record.size.value_or(task.file.info.size()))
    return reject_for_lack_of_copy(record);
  check_memory(task.file.info);
  fit_to_picture(record, task.file.info.size());
  if (image::can_decode_reduced(task.file.info))
    task.file.reduction = plan_.reduction_for(record, task.file.info.size());
  task.file.needs_full_size = task.file.reduction == 1 || !plan_.only_searches();
  if (task.file.info.frames > 1 && record.unknown.find(R"("frames":)") == std::string::npos)
    record.frames = task.file.info.frames;
}

bool Reader::decode(Task& task) const {
  if (task.frame) return true;
  const Stopwatch::Lap lap(stats_.host_decode);
  return attempt_on(task, [&] {
    SourceFile& file = task.file;
    if (!file.reduced.owner)
      stats_.host_decoders.add(file.needs_full_size ? file.info.decoder.name : "libjpeg");
    if (file.needs_full_size && !file.decoded.owner) file.decoded = image::decode(file.bytes, file.info);
    if (file.reduction > 1 && !file.reduced.owner)
      file.reduced = image::decode_reduced(file.bytes, file.info, file.reduction);
  });
}

void Reader::open_clip(Task& task) {
  const Record& record = task.item.record;
  video::Source& clip = task.origin.clip;
  if (clip.pipe) return;
  clip = record.member.empty() ? video::Source{record.path}
                               : clip_source(record.where(), read_sample(task, record));
}

void Reader::read_file(Task& task, const Record& record) {
  if (const std::optional<Blob> piped = std::exchange(task.origin.piped, {})) {
    task.file.bytes = read_image(*piped);
  } else if (const std::string_view oddity = oddity_of(record.path);
             task.origin.line_number != 0 && !oddity.empty() && record.path != "-" && !exists(record.path)) {
    throw InputError("not_found", fmt::format("no such file; {}", oddity));
  } else {
    task.file.bytes = read_image(record.member.empty() ? whole_file(record.path) : read_sample(task, record));
  }
}

Blob Reader::read_sample(Task& task, const Record& record) {
  if (task.origin.sample.empty() && is_pipe(record.path)) throw source_is_gone();
  const TarSample sample = task.origin.sample.empty() ? tars_.find(record.path, record.member)
                                                      : std::exchange(task.origin.sample, {});
  const auto own = std::ranges::find(sample, record.member, &TarMember::name);
  std::uint64_t total = 0;
  for (const TarMember& member : sample) {
    if (&member == &*own || !carries_side_files_) continue;
    check_length(total += member.size);
    task.file.side_files.push_back({std::string(side_suffix(member, record.member)),
                                    member.contents_in(record.path).read_range(0, member.size)});
  }
  return own->contents_in(record.path);
}

}  // namespace facemill::pipeline
