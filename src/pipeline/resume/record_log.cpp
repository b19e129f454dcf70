#include "pipeline/resume/record_log.h"

#include <fmt/format.h>

#include <utility>

#include "codec/tar/compression.h"
#include "core/paths.h"
#include "core/text.h"

namespace facemill::pipeline {

namespace {

std::uint64_t identity_of(const Task& task) {
  if (!task.origin.line.empty()) return hash_of(task.origin.line);
  if (task.origin.given_frames) return task.origin.given_frames->hash();
  const Record& record = task.item.record;
  // A sample's name can depend on the tars before it.
  const std::string name = task.origin.sample.empty() ? record.name : safe_name(record.member);
  return hash_of(name, hash_of(record.member, hash_of(record.path))) + record.frame.value_or(0);
}

std::optional<File> inherited_stream(const std::string& path) {
  if (path == "-" || path == "/dev/stdout") return File::standard_output();
  if (path == "/dev/stderr") return File::inherited(2, path);
  if (folder_of(path) != "/dev/fd" && folder_of(path) != "/proc/self/fd") return {};
  return File::inherited(parse_number(file_of(path), 0, 1 << 30).value_or(-1), path);
}

/// Inputs in folders and lists are not known yet, but no picture is ever meant to give way to records.
void refuse_if_a_picture(const std::string& path) {
  if (is_named_like_a_tar(path) ||
      image::format_of_content(File::to_read(path).read_range(0, image::signature_bytes)))
    throw UsageError(with_cure(path + " holds pictures, not records", Cure::other_records));
}

}  // namespace

std::string records_under_way(const std::string& records) {
  return exists(records + ".new.resume") ? records + ".new" : records;
}

RecordLog::RecordLog(const Plan& plan, const InputGuard& inputs)
    : plan_(plan), file_(inherited_stream(path_)) {
  const std::optional<FileStatus> status = status_of(path_);
  const bool is_stream = file_ || (status && status->type != FileStatus::Type::regular);
  if (is_stream && plan.resume)
    throw UsageError(with_cure(path_ + " cannot be read again", Cure::regular_records));
  if (is_stream && !file_) file_ = File::to_write(path_);
  if (is_stream || path_.empty()) return;

  for (const char* suffix : {"", ".resume", ".partial", ".new"})
    inputs.check(path_ + suffix, Cure::other_records);
  const bool has_records = status && status->size != 0;
  if (has_records) refuse_if_a_picture(path_);
  if (has_records && !plan.resume && plan.existing == Existing::fail)
    throw UsageError(with_cure(path_ + " exists", Cure::resume_or_replace));
  if (has_records && !plan.resume && plan.existing == Existing::skip) {
    if (exists(path_ + ".resume")) replaced_journal_.emplace(path_ + ".resume");
    kept_.emplace(path_);
    return;
  }
  const bool may_feed_stdin =
      has_records && plan.inputs.operands.empty() && !File::standard_input().is_regular();
  if (plan.resume ? records_under_way(path_) != path_ : may_feed_stdin) {
    if (exists(path_ + ".resume")) replaced_journal_.emplace(path_ + ".resume");
    path_ += ".new";
  }
  open_file();
}

void RecordLog::open_file() {
  const std::optional<FileStatus> status = status_of(path_);
  const bool has_records = status && status->size != 0;
  const bool has_journal = exists(path_ + ".resume");
  if (has_records && plan_.resume && !has_journal)
    throw UsageError(
        with_cure(fmt::format("cannot resume: {}.resume is missing", path_), Cure::start_afresh));
  if (has_records && path_ != plan_.records && !has_journal)
    throw UsageError(with_cure(path_ + " is in the way", Cure::other_records));
  Journal& journal = journal_.emplace(path_ + ".resume");
  // A run that has done nothing yet binds nobody to its options.
  const bool is_under_way = has_records || journal.has_news() || journal.was_begun_with(plan_.fingerprint);
  if (!plan_.resume || !status || !is_under_way) return;
  const EarlierRun& earlier = earlier_.emplace(plan_, path_, journal);
  file_.emplace(File::to_write(path_ + ".partial")).cut(0);
  catching_up_ = true;
  if (earlier.count() == 0) catch_up();
}

void RecordLog::tidy_up() const {
  if (catching_up_) remove_tree(path_ + ".partial");
}

void RecordLog::start() {
  if (!journal_ || earlier_) return;
  if (exists(path_ + ".new.resume")) {
    const Journal abandoned(path_ + ".new.resume");  // Its lock tells that it is.
    remove_tree(path_ + ".new");
    remove_tree(path_ + ".new.resume");
  }
  // In this order, old records never meet a new journal, nor a new file an old one.
  if (exists(path_)) File::to_write(path_).cut(0);
  journal_->start_afresh(plan_);
  file_ = File::to_write(path_);
}

bool RecordLog::match(Task& task) {
  if (journal_) task.resumption.identity = identity_of(task);
  return earlier_ && earlier_->match(task);
}

void RecordLog::inputs_ended() {
  if (earlier_) earlier_->inputs_ended();
}

void RecordLog::forget_the_rest() {
  if (earlier_) earlier_->forget_the_rest();
  flush();
  if (catching_up_) catch_up();
}

void RecordLog::catch_up() {
  publish(path_ + ".partial", path_, Replace::yes);
  catching_up_ = false;
}

void RecordLog::add(std::string_view line) {
  ++count_;
  if (file_) unwritten_ += line;
  if (kept_) kept_->add(line);
}

void RecordLog::add(const Task& task, Journal::Entry entry) {
  add(task.text);
  caught_ = task.resumption.earlier_lines;
  if (!journal_ || task.resumption.replayed) return;
  entry.line = hash_of(task.text);
  entry.input = task.resumption.identity;
  entry.clip_goes_on = task.resumption.clip_goes_on;
  if (!task.drafts.empty() || !earlier_ || !earlier_->knows(entry.line, entry.input)) journal_->add(entry);
}

void RecordLog::flush() {
  if (!file_) return;
  if (journal_) journal_->flush();
  const std::string lines = std::exchange(unwritten_, {});
  try {
    file_->write(bytes_of(lines));
  } catch (const FatalError&) {
    if (journal_) file_->cut(written_bytes_);  // Half a line would trip other readers.
    throw;
  }
  written_bytes_ += lines.size();
  if (catching_up_ && !is_catching_up()) catch_up();
  if (journal_) sync_.keep_up(*journal_);
}

void RecordLog::finish() {
  if (catching_up_) catch_up();
  if (file_) file_->close();
  if (kept_) kept_->finish();
  if (kept_) remove_tree(path_ + ".resume");
  if (!journal_) return;
  if (!earlier_ || earlier_->total() != count_) journal_->end(count_);
  if (path_ == plan_.records) return;
  for (const char* suffix : {"", ".resume"}) publish(path_ + suffix, plan_.records + suffix, Replace::yes);
}

}  // namespace facemill::pipeline
