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
#include "pipeline/sources/given_faces.h"
#include "pipeline/sources/list_reader.h"

namespace facemill::pipeline {
namespace {

/// Beyond this, a file's first bytes must be an image's before the rest is read.
constexpr std::size_t large_file_bytes = std::size_t{32} << 20U;

void check_length(std::uint64_t bytes) {
  if (bytes > image::max_file_bytes)
    throw InputError("too_large", fmt::format("over {} bytes", image::max_file_bytes));
}

Bytes read_image(const File& file, std::uint64_t offset, std::uint64_t size) {
  if (size > large_file_bytes) image::require_image(file.read_range(offset, image::signature_bytes));
  check_length(size);
  return file.read_range(offset, size);
}

Bytes read_all(const ByteSource& source) {
  Bytes contents;
  Bytes buffer(65'536);
  while (const std::size_t count = source(buffer)) {
    if (contents.size() > buffer.size()) image::require_image(contents);
    check_length(contents.size() + count);
    contents.insert(contents.end(), buffer.data(), buffer.data() + count);
  }
  return contents;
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

Reader::Reader(const Plan& plan, StandardInput& input, Stats& stats)
    : plan_(plan),
      input_(input),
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

void Reader::read_file(Task& task, const Record& record) {
  if (task.origin.on_stdin) {
    task.file.bytes = read_all(input_.bytes());
  } else if (record.path == "-") {
    throw InputError("not_found", "a picture from stdin cannot be read again; chain the steps with +");
  } else if (const std::string_view oddity = oddity_of(record.path);
             task.origin.line_number != 0 && !oddity.empty() && !exists(record.path)) {
    throw InputError("not_found", fmt::format("no such file; {}", oddity));
  } else if (!record.member.empty()) {
    read_sample(task, record);
  } else {
    const File file = File::to_read(record.path);
    task.file.bytes = read_image(file, 0, file.size());
  }
}

void Reader::read_sample(Task& task, const Record& record) {
  const TarSample sample = task.origin.sample.empty() ? tars_.find(record.path, record.member)
                                                      : std::exchange(task.origin.sample, {});
  const File tar = File::to_read(record.path);
  std::uint64_t total = 0;
  for (const TarMember& member : sample) {
    if (member.name == record.member && task.file.bytes.empty()) {
      task.file.bytes = read_image(tar, member.offset, member.size);
    } else if (carries_side_files_) {
      check_length(total += member.size);
      task.file.side_files.push_back(
          {std::string(side_suffix(member, record.member)), tar.read_range(member.offset, member.size)});
    }
  }
}

}  // namespace facemill::pipeline
