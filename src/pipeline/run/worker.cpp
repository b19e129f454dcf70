#include "pipeline/run/worker.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "core/cure.h"
#include "pipeline/faces/face_stage.h"
#include "pipeline/faces/frame_work.h"
#include "pipeline/plan/tuning.h"
#include "pipeline/records/redaction.h"
#include "pipeline/run/collect.h"
#include "pipeline/step/clip_frame.h"

namespace facemill::pipeline {
namespace {

/// A photo that does not fit is tried so often, since other programs may be holding the memory for a moment.
constexpr int lone_attempts = 3;

std::vector<Task*> still_going(Tasks tasks) {
  std::vector<Task*> going;
  std::copy_if(tasks.begin(), tasks.end(), std::back_inserter(going),
               [](const Task* task) { return !task->item.record.failed() && !task->item.views.empty(); });
  return going;
}

/// Whether the first of these cuts crops, and the others take each by itself.
bool can_take_portions(std::span<const Link> links) {
  return links.front().step.makes == StepPlan::Makes::per_face &&
         std::all_of(links.begin() + 1, links.end(), [](const Link& link) {
           return link.step.makes == StepPlan::Makes::per_view && !link.step.faces;
         });
}

/// Crops are pasted onto the photo as it was read. That is safe only where redacted crops replace all its
/// faces.
void reject_if_uncovered(const Plan& plan, std::size_t link, Item& item) {
  const StepPlan& step = plan.chain[link].step;
  Record& record = item.record;
  if (step.makes != StepPlan::Makes::per_photo || !plan.hides_identities_at(link, record)) return;
  const bool has_crops = item.views.front().face.has_value();
  const bool lacks_a_crop =
      has_crops && plan.sanitises() && std::ranges::any_of(record.dropped, is_hidden<DroppedFace>);
  const bool takes_files = !has_crops && record.faces && !record.faces->empty();
  if (step.may_uncover || lacks_a_crop || takes_files)
    record.reject("redacted", with_cure(record.where() + ": pasting crops back would uncover a face",
                                        Cure::use_originals));
}

void free_pictures(Task& task) {
  task.item.portion = {};
  task.item.source = {};
  task.item.reduced.reset();
  task.item.searched = {};
  task.item.views.clear();
}

void free_source(Task& task) {
  task.file.decoded = {};
  task.file.reduced = {};
  const auto needs_file = [](const Product& product) {
    using enum Product::Form;
    return product.form == source_file || product.form == patch || product.form == patched_scan;
  };
  if (std::none_of(task.products.begin(), task.products.end(), needs_file)) task.file.bytes = Bytes();
}

}  // namespace

Worker::Worker(const Plan& plan, Backend& backend, const Services& services, std::size_t crop_bytes)
    : plan_(plan),
      backend_(backend),
      encoder_(services.encoder),
      stats_(services.stats),
      turns_(services.turns),
      crop_bytes_(std::max<std::size_t>(crop_bytes, 1)),
      workbench_(backend, plan.max_pixels,
                 [&files = services.files](const std::string& path) {
                   if (files.guards_inputs()) files.note_input(path);
                 }),
      tools_(workbench_.shared<FaceTools>(workbench_, plan.faces)),
      loader_(workbench_, services.reader, services.stats) {}

std::size_t Worker::process(Tasks tasks) {
  while (steps_.size() < plan_.chain.size()) {
    const Stopwatch::Lap lap(stats_.open);
    const StepPlan& step = plan_.chain[steps_.size()].step;
    steps_.push_back(step.start ? step.start(workbench_) : nullptr);
  }
  const std::size_t largest = process_or_split(tasks);
  for (Task* task : tasks) free_source(*task);
  tools_.report(stats_);
  return largest;
}

std::size_t Worker::process_or_split(Tasks tasks) {
  if (tasks.size() == 1) {
    process_alone(*tasks.front());
    return 1;
  }
  bool fits = false;
  try {
    const auto turn = turns_.beside_others();
    attempt(tasks);
    return tasks.size();
  } catch (const InputError&) {
    fits = true;
  } catch (const OutOfDeviceMemory&) {
    ++stats_.splits;
  } catch (const std::bad_alloc&) {
    ++stats_.splits;
  }
  const std::size_t first = process_or_split(tasks.first(tasks.size() / 2));
  const std::size_t second = process_or_split(tasks.subspan(tasks.size() / 2));
  return fits ? tasks.size() : std::max(first, second);
}

void Worker::process_alone(Task& task) {
  for (int attempts = 1;; ++attempts) {
    try {
      const auto beside_others =
          attempts == 1 ? turns_.beside_others() : std::shared_lock<std::shared_mutex>();
      const auto alone = attempts > 1 ? turns_.alone() : std::unique_lock<std::shared_mutex>();
      attempt_on(task, [&] { attempt(std::array{&task}, attempts == lone_attempts); });
      return;
    } catch (const OutOfDeviceMemory& error) {
      if (attempts == lone_attempts) return task.fail({"out_of_memory", error.what()});
    }
    if (attempts > 1) std::this_thread::sleep_for(tuning::tick * attempts);
  }
}

void Worker::attempt(Tasks tasks, bool saves_memory) {
  codes_jpegs_ = backend_.traits().codes_jpegs && plan_.codec != CodecChoice::host && !saves_memory;
  std::vector<Record> records;
  for (const Task* task : tasks) records.push_back(task->item.record);
  try {
    load(tasks);
    const Work work = tasks.front()->ticket.work;
    if (work == Work::search) stats_.track_faces.time([&] { search_frames(tools_, tasks); });
    if (work == Work::examine) stats_.track_faces.time([&] { examine_frames(tools_, tasks, plan_.tracks); });
    if (work == Work::steps) run_chain(0, tasks);
  } catch (...) {
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      tasks[i]->item.record = std::move(records[i]);
      tasks[i]->products.clear();
      OutputFiles::discard(std::exchange(tasks[i]->drafts, {}));
      free_pictures(*tasks[i]);
    }
    throw;
  }
  for (Task* task : tasks) free_pictures(*task);
  ++stats_.batches;
  stats_.device_decoded += std::count_if(tasks.begin(), tasks.end(),
                                         [](const Task* task) { return task->file.decoded_on_device; });
}

void Worker::load(Tasks tasks) {
  loader_.load(tasks, codes_jpegs_);
  workbench_.load_sources = [this, tasks](Items items) {
    std::vector<Task*> lacking(tasks.begin(), tasks.end());
    std::erase_if(lacking, [&](Task* task) { return std::ranges::count(items, &task->item) == 0; });
    for (Task* task : lacking) task->file.needs_full_size = true;
    loader_.load(lacking, codes_jpegs_);
  };
  for (Task* task : tasks) {
    Item& item = task->item;
    if (item.record.failed()) continue;
    if (task->file.info.metadata.dpi.known()) item.dpi = task->file.info.metadata.dpi.x;
    // So that `detect | resize` writes what `detect + resize` does.
    if (item.record.status == Status::no_face && !plan_.requires_faces() && task->ticket.work == Work::steps)
      obey_no_face(*task, item.views);
  }
}

void Worker::provide_faces_for(std::size_t link, Tasks tasks) {
  const Link& own = plan_.chain[link];
  if (!own.step.faces) return;
  const Stopwatch::Lap lap(stats_.steps[link]);
  std::vector<Item*> pictures;
  std::vector<Item*> frames;
  for (Task* task : tasks) (task->frame ? frames : pictures).push_back(&task->item);
  provide_faces(tools_, pictures, own.for_pictures.value());
  provide_faces(tools_, frames, own.for_frames.value());
  const auto has_spared_face = [](const Task* task) {
    const std::optional<std::vector<FaceRecord>>& faces = task->item.record.faces;
    return faces &&
           std::ranges::any_of(*faces, [](const FaceRecord& face) { return face.spare != Spare::none; });
  };
  if (own.step.faces->spared && std::ranges::any_of(tasks, has_spared_face))
    stats_.meet(Subject::spared_face);
}

void Worker::run_chain(std::size_t first_link, Tasks tasks) {
  for (std::size_t link = first_link; link < steps_.size(); ++link) {
    provide_faces_for(link, still_going(tasks));
    if (can_take_portions(std::span(plan_.chain).subspan(link)))
      return run_in_portions(link, still_going(tasks));
    for (Task* task : still_going(tasks)) reject_if_uncovered(plan_, link, task->item);
    run_link(link, still_going(tasks));
  }
}

void Worker::run_in_portions(std::size_t link, Tasks tasks) {
  std::vector<std::pair<Task*, std::vector<View>>> open;  // With the views that the step is given.
  for (Task* task : tasks) {
    task->item.portion = {.max_bytes = crop_bytes_};
    open.emplace_back(task, task->item.views);
  }
  for (std::vector<Task*> round(tasks.begin(), tasks.end()); !round.empty();) {
    run_link(link, round);
    run_chain(link + 1, round);
    round.clear();
    for (auto& [task, given] : open) {
      Item& item = task->item;
      if (item.record.failed() || !item.record.faces || item.portion.next >= item.record.faces->size() ||
          item.portion.next == 0)
        continue;
      item.views = given;
      encoder_.draft_products(*task);
      if (!item.record.failed()) round.push_back(task);
    }
  }
}

void Worker::run_link(std::size_t link, Tasks tasks) {
  if (tasks.empty()) return;
  const StepPlan& step = plan_.chain[link].step;

  std::vector<Item*> items;
  std::vector<std::vector<View>> given;
  for (Task* task : tasks) {
    items.push_back(&task->item);
    const bool may_copy = no_face_for(*task) == NoFace::copy && step.makes != StepPlan::Makes::cells &&
                          (plan_.no_face == NoFace::copy || step.makes != StepPlan::Makes::per_face);
    given.push_back(may_copy ? task->item.views : std::vector<View>());
  }
  {
    const Stopwatch::Lap lap(stats_.steps[link]);
    if (steps_[link]) steps_[link]->run(items);
    if (plan_.stats) backend_.wait();
  }
  for (std::size_t i = 0; step.requires_faces() && i < items.size(); ++i) {
    Record& record = items[i]->record;
    if (record.failed()) continue;
    record.status = record.faces && !record.faces->empty() ? Status::ok : Status::no_face;
    if (record.status == Status::no_face) obey_no_face(*tasks[i], std::move(given[i]));
  }
  if (!plan_.chain[link].destination) return;
  const Stopwatch::Lap lap(stats_.download);
  collect_products(backend_, encoder_.sink(link), still_going(tasks), codes_jpegs_);
}

NoFace Worker::no_face_for(const Task& task) const {
  return plan_.no_face == NoFace::skip && task.frame && task.frame->is_rewritten ? NoFace::copy
                                                                                 : plan_.no_face;
}

void Worker::obey_no_face(Task& task, std::vector<View> given) const {
  Item& item = task.item;
  if (plan_.no_face == NoFace::fail) {
    item.record.reject(
        "no_face",
        fmt::format("{}: {}", item.record.where(),
                    item.record.dropped.empty() ? "no face" : "filters have dropped all of its faces"));
  } else if (no_face_for(task) == NoFace::skip) {
    item.views.clear();
  } else if (item.views.empty()) {
    item.views = std::move(given);
  }
}

}  // namespace facemill::pipeline
