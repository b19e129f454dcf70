#include "pipeline/sinks/commit.h"

#include <algorithm>

#include "pipeline/sinks/page_binder.h"

namespace facemill::pipeline {

Commit::Commit(const Settings& settings, RecordLog& log, OutputFiles& files) : log_(log), files_(files) {
  for (const Link& link : settings.chain) {
    if (link.destination && link.destination->grows()) growing_.push_back(sinks_.size());
    has_parts_ |= link.destination && link.destination->max_samples != 0;
    sinks_.push_back(open_sink(link, files));
  }
  if (const EarlierRun* earlier = log.earlier()) go_on_from(earlier->progress(earlier->count()));
  log.start();
}

void Commit::go_on_from(EarlierRun::Progress progress) {
  files_.set_claims(std::move(progress.claims));
  progress.sizes.resize(2 * growing_.size());
  for (std::size_t i = 0; i < growing_.size(); ++i)
    sinks_[growing_[i]]->go_on_from({progress.sizes[i], progress.sizes[growing_.size() + i]});
}

void Commit::commit(const std::vector<std::unique_ptr<Task>>& tasks) {
  const Task* binder = nullptr;
  for (const std::unique_ptr<Task>& task : tasks) {
    // Its page is in the file of an earlier one, and shares that file's fate.
    if (task->has_draft(Draft::Page::bound_earlier) && binder != nullptr && binder->item.record.failed())
      withdraw(*task, {binder->item.record.error.code, "the file with its pages could not be written"});
    if (task->has_draft(Draft::Page::binds_others)) binder = task.get();
    log_.add(*task, task->replayed ? Journal::Entry() : publish(*task));
  }
  if (!tasks.empty()) log_.flush();
}

void Commit::check_sinks(const Task& task) {
  for (auto first = task.drafts.begin(); first != task.drafts.end();) {
    const auto last =
        std::find_if(first, task.drafts.end(), [&](const Draft& it) { return it.link != first->link; });
    if (sinks_[first->link]) sinks_[first->link]->check({first, last});
    first = last;
  }
}

Journal::Entry Commit::publish(Task& task) {
  Journal::Entry entry;
  try {
    check_sinks(task);
    entry.keys = files_.publish(task.drafts);
  } catch (const InputError& error) {
    withdraw(task, error);
  }
  if (keeps_order() && log_.is_catching_up() && !task.drafts.empty()) {
    EarlierRun::Progress progress = log_.earlier()->progress(task.earlier_lines);
    for (const std::uint64_t key : entry.keys) progress.claims.insert(key);
    log_.forget_the_rest();
    go_on_from(std::move(progress));
  }
  if (has_parts_) task.unwrite_record();  // Only a sink knows the part.
  std::vector<Growth> growth(sinks_.size());
  for (Draft& draft : task.drafts) {
    if (draft.listed) entry.file_bytes += draft.file_bytes;
    if (!sinks_[draft.link]) continue;
    const Growth added = sinks_[draft.link]->add(draft);
    growth[draft.link].bytes += added.bytes;
    growth[draft.link].samples += added.samples;
  }
  for (const std::size_t link : growing_) entry.growth.push_back(growth[link].bytes);
  for (const std::size_t link : growing_) {
    if (has_parts_) entry.growth.push_back(growth[link].samples);
  }
  if (task.text.empty()) task.write_record();
  return entry;
}

void Commit::finish() {
  for (const std::unique_ptr<Sink>& sink : sinks_) {
    if (sink) sink->finish();
  }
  log_.finish();
}

}  // namespace facemill::pipeline
