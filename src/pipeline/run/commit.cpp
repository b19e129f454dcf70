#include "pipeline/run/commit.h"

#include <algorithm>
#include <utility>

#include "core/system/signals.h"
#include "pipeline/plan/tuning.h"
#include "pipeline/records/json.h"

namespace facemill::pipeline {
namespace {

void list_outputs(Task& task, const Plan& plan) {
  Record& record = task.item.record;
  for (Draft& draft : task.drafts) {
    if (!draft.output.is_redacted()) draft.output.redacted = plan.is_redacted_at(draft.link, record);
  }
  const auto outputs_for = [&](const Draft& draft) -> std::vector<Output>& {
    FaceRecord* face = draft.face ? record.find_face(*draft.face) : nullptr;
    return face != nullptr ? face->outputs : record.outputs;
  };
  // A record that comes round again may list these files already.
  for (const Draft& draft : task.drafts) {
    std::erase_if(outputs_for(draft), [&](const Output& earlier) {
      return earlier.path == draft.output.path && earlier.member == draft.output.member;
    });
  }
  for (const Draft& draft : task.drafts) {
    if (draft.listed) outputs_for(draft).push_back(draft.output);
  }
}

Outcome outcome_of(const Task& task) {
  const Record& record = task.item.record;
  Outcome outcome{.is_frame = task.frame.has_value(), .clip_goes_on = task.resumption.clip_goes_on};
  if (task.resumption.replayed) outcome.replayed = status_of_line(task.text);
  if (!record.frame && !record.failed()) outcome.unread_pages = task.file.info.frames - 1;
  for (const Draft& draft : task.drafts) {
    // A sheet counts once, by its first cell, and a file of pages by its first page.
    if (draft.listed && !draft.part_of && draft.output.cell.value_or(0) == 0)
      ++(draft.obstacle == Draft::Obstacle::kept ? outcome.kept : outcome.written);
  }
  return outcome;
}

}  // namespace

Commit::Commit(const Plan& plan, const Sinks& sinks, RecordLog& log, OutputFiles& files, Observer& observer)
    : plan_(plan),
      sinks_(sinks),
      log_(log),
      files_(files),
      observer_(observer),
      formatters_(std::min(plan.device.threads, tuning::formatting_threads)) {
  for (const std::unique_ptr<Sink>& sink : sinks) {
    if (sink && sink->destination().grows()) growing_.push_back(sink->link());
  }
  if (const EarlierRun* earlier = log.earlier()) resume_sinks(earlier->progress(earlier->count()));
  log.start();
}

void Commit::resume_sinks(EarlierRun::Progress progress) {
  files_.set_claims(std::move(progress.claims));
  progress.checkpoints.resize(growing_.size());
  for (std::size_t i = 0; i < growing_.size(); ++i) sinks_[growing_[i]]->resume(progress.checkpoints[i]);
}

void Commit::add(std::unique_ptr<Task> task) {
  const Record& record = task->item.record;
  if (pages_ && !pages_->goes_on_with(record)) end_pages();
  if (task->sequence) return release(*task->sequence);
  if (task->frame) return void(publish(std::move(task)));  // It is of a pipe, and has passed its sequence.
  if (!pages_) pages_.emplace(sinks_, files_, *task);
  const bool is_last = !record.frame || *record.frame + 1 >= record.frames.value_or(0);
  if (std::unique_ptr<Task> settled = pages_->add(std::move(task))) publish(std::move(settled));
  if (is_last) end_pages();
}

void Commit::end_pages() {
  pages_->end();
  release(*pages_);
  pages_.reset();
}

void Commit::release(Sequence& sequence) {
  while (std::unique_ptr<Task> frame = sequence.take()) {
    sequence.published(publish(std::move(frame)));
    if (published_.size() < tuning::records_at_once) continue;
    flush();
    stop_if_signalled();
  }
}

const Task& Commit::publish(std::unique_ptr<Task> task) {
  Journal::Entry entry = task->resumption.replayed ? Journal::Entry() : add_to_sinks(*task);
  return *published_.emplace_back(Published{std::move(task), std::move(entry)}).task;
}

void Commit::check_sinks(const Task& task) const {
  for (auto first = task.drafts.begin(); first != task.drafts.end();) {
    const auto last =
        std::find_if(first, task.drafts.end(), [&](const Draft& it) { return it.link != first->link; });
    sinks_[first->link]->check({first, last});
    first = last;
  }
}

Journal::Entry Commit::add_to_sinks(Task& task) {
  Journal::Entry entry;
  try {
    check_sinks(task);
    entry.keys = files_.publish(task.drafts);
  } catch (const InputError& error) {
    withdraw(task, error);
  }
  const auto rewinds = [&] { return keeps_order() && log_.is_catching_up() && !task.drafts.empty(); };
  if (rewinds()) flush();  // The records that are waiting may be all that was left to catch up on.
  if (rewinds()) {
    EarlierRun::Progress progress = log_.earlier()->progress(task.resumption.earlier_lines);
    for (const std::uint64_t key : entry.keys) progress.claims.insert(key);
    log_.forget_the_rest();
    resume_sinks(std::move(progress));
  }
  std::vector<Growth> growth(sinks_.size());
  for (Draft& draft : task.drafts) {
    if (draft.listed) entry.file_bytes += draft.file_bytes;
    if (!draft.part_of) growth[draft.link] += sinks_[draft.link]->add(draft);
    draft.bytes = Bytes();
    draft.image = {};
  }
  for (const std::size_t link : growing_) entry.growth.push_back(growth[link]);
  list_outputs(task, plan_);
  // A record that failed is marked too, so that no report shows its photo.
  task.item.record.redacted |= plan_.sanitises();
  return entry;
}

void Commit::flush() {
  if (published_.empty()) return;
  // A GPU's records have too many numbers for one thread to format.
  constexpr Index records_a_thread = 8;
  formatters_.for_ranges(plan_.records.empty() ? 0 : std::ssize(published_), records_a_thread,
                         [&](Index first, Index last) {
                           for (Index i = first; i < last; ++i) {
                             Task& task = *published_[i].task;
                             if (!task.resumption.replayed) task.text = format_record(task.item.record);
                           }
                         });
  const std::vector<Published> all = std::exchange(published_, {});
  for (const auto& [task, entry] : all) log_.add(*task, entry);
  log_.flush();
  for (const auto& [task, entry] : all) observer_.finished(task->item.record, outcome_of(*task));
}

void Commit::finish() {
  if (pages_) end_pages();
  flush();
  for (const std::unique_ptr<Sink>& sink : sinks_) {
    if (sink) sink->finish();
  }
  log_.finish();
}

}  // namespace facemill::pipeline
