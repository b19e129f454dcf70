#include "pipeline/run/scheduler.h"

#include <algorithm>

#include "core/system/signals.h"
#include "pipeline/plan/tuning.h"

namespace facemill::pipeline {
namespace {

using Stage = Task::Stage;

std::size_t share_of(std::size_t bytes, double share) {
  return static_cast<std::size_t>(static_cast<double>(bytes) * share);
}

}  // namespace

Scheduler::Scheduler(std::size_t max_memory)
    : limits_{share_of(max_memory, tuning::lines_share), share_of(max_memory, tuning::input_share),
              share_of(max_memory, tuning::output_share)} {}

Scheduler::Account Scheduler::account_of(Stage stage) {
  return stage == Stage::read ? lines : stage < Stage::encode ? inputs : results;
}

template <class Condition>
void Scheduler::wait(Lock& lock, std::condition_variable& signal, Condition condition) const {
  signal.wait(lock, [&] { return stopped_ || condition(); });
  if (stopped_) throw Stopped();
}

void Scheduler::move(Task& task, Stage next, std::size_t weight) {
  held_[account_of(task.stage)] -= task.weight;
  held_[account_of(next)] += weight;
  if (task.stage < Stage::work && next >= Stage::work) --being_read_;
  task.stage = next;
  task.weight = weight;
}

void Scheduler::add(std::unique_ptr<Task> task) {
  Lock lock(mutex_);
  wait(lock, source_room_, [&] {
    const bool roomy =
        held_[lines] <= limits_[lines] && (!task->replayed || held_[results] <= limits_[results]);
    const bool is_decoded = task->frame && task->frame->decoded;
    return window_.empty() ||
           (window_.size() < (is_decoded ? tuning::frame_window : tuning::window) && roomy);
  });
  Task& added = *window_.emplace_back(std::move(task));
  added.index = added_++;
  ++being_read_;
  move(added, added.replayed ? Stage::commit : Stage::read, added.bytes());
  if (counting_ || added.replayed) finished_.notify_one();
  if (added.replayed) return;
  to_read_.tasks.push_back(&added);
  if (to_read_.tasks.size() == 1) to_read_.filled.notify_one();
}

void Scheduler::expect_many() {
  const Lock lock(mutex_);
  expects_many_ = true;
  finished_.notify_one();
}

void Scheduler::drain() {
  Lock lock(mutex_);
  wait(lock, source_room_, [&] { return released_ == added_; });
}

void Scheduler::close() {
  const Lock lock(mutex_);
  closed_ = true;
  finished_.notify_one();
}

std::vector<Task*> Scheduler::take_share(Queue& queue, std::size_t most, std::size_t threads) {
  Lock lock(mutex_);
  wait(lock, queue.filled, [&] { return !queue.tasks.empty(); });
  const std::size_t count = std::clamp<std::size_t>(queue.tasks.size() / threads, 1, most);
  const auto end = queue.tasks.begin() + static_cast<std::ptrdiff_t>(count);
  std::vector<Task*> taken(queue.tasks.begin(), end);
  queue.tasks.erase(queue.tasks.begin(), end);
  // Each thread wakes the next, so that no more wake than there is work for.
  if (!queue.tasks.empty()) queue.filled.notify_one();
  return taken;
}

std::vector<Task*> Scheduler::take_to_read(std::size_t most, std::size_t threads) {
  return take_share(to_read_, most, threads);
}

std::vector<Task*> Scheduler::take_to_encode(std::size_t most, std::size_t threads) {
  return take_share(to_encode_, most, threads);
}

void Scheduler::admit(Task& task, std::size_t bytes, std::vector<Task*>& in_hand) {
  const auto fits = [&] {
    return window_.front().get() == &task ||
           (held_[inputs] + bytes <= limits_[inputs] && held_[results] <= limits_[results]);
  };
  Lock lock(mutex_);
  if (!fits()) {
    pass_locked(in_hand, Stage::work);
    in_hand.clear();
    wait(lock, memory_room_, fits);
  }
  move(task, Stage::admitted, bytes);
}

bool Scheduler::has_room_for_results() const {
  return held_[results] <= limits_[results] || window_.front()->stage == Stage::work;
}

std::vector<Task*> Scheduler::take_batch(BatchLimit limit) {
  std::deque<Task*>& ready = to_work_.tasks;
  Lock lock(mutex_);
  std::vector<Task*> batch;
  while (batch.empty()) {
    wait(lock, to_work_.filled, [&] { return !ready.empty() && has_room_for_results(); });
    to_work_.filled.wait_for(lock, tuning::batch_patience,
                             [&] { return ready.size() >= limit.photos || being_read_ == 0; });
    for (Index pixels = 0; !ready.empty() && batch.size() < limit.photos; ready.pop_front()) {
      pixels += ready.front()->info.stored_size.area();
      if (pixels > limit.pixels && !batch.empty()) break;
      batch.push_back(ready.front());
      batch.back()->stage = Stage::working;
    }
  }
  if (!ready.empty()) to_work_.filled.notify_one();
  return batch;
}

void Scheduler::pass(Tasks tasks, Stage next) {
  if (tasks.empty()) return;
  const Lock lock(mutex_);
  pass_locked(tasks, next);
}

void Scheduler::pass_locked(Tasks tasks, Stage next) {
  std::deque<Task*>& ready = to_work_.tasks;
  bool wake_worker = next == Stage::work && ready.empty();
  for (Task* task : tasks) {
    move(*task, next, task->bytes());
    const bool oldest = task == window_.front().get();
    if (next == Stage::work) {
      const auto is_older = [](const Task* a, const Task* b) { return a->index < b->index; };
      ready.insert(std::upper_bound(ready.begin(), ready.end(), task, is_older), task);
      wake_worker |= oldest || ready.size() == tuning::batch_photos;
    }
    if (next == Stage::encode) to_encode_.tasks.push_back(task);
    if (next == Stage::commit && oldest) finished_.notify_one();
  }
  if (next == Stage::encode) to_encode_.filled.notify_one();
  if (!ready.empty() && (wake_worker || being_read_ == 0)) to_work_.filled.notify_all();
}

std::size_t Scheduler::count_inputs(std::size_t enough) {
  Lock lock(mutex_);
  counting_ = true;
  const auto known = [&] { return closed_ || stopped_ || expects_many_ || added_ >= enough; };
  while (added_ == 0 && !known() && pending_signal() == 0) finished_.wait_for(lock, tuning::tick);
  finished_.wait_for(lock, tuning::list_patience, known);
  counting_ = false;
  if (stopped_ || pending_signal() != 0) return 0;
  return closed_ ? std::min(added_, enough) : enough;
}

std::vector<std::unique_ptr<Task>> Scheduler::take_finished() {
  const auto has_next = [&] { return !window_.empty() && window_.front()->stage == Stage::commit; };
  Lock lock(mutex_);
  finished_.wait_for(lock, tuning::tick,
                     [&] { return has_next() || stopped_ || (closed_ && window_.empty()); });
  std::vector<std::unique_ptr<Task>> taken;
  for (; has_next(); window_.pop_front()) taken.push_back(std::move(window_.front()));
  for (const std::unique_ptr<Task>& task : taken) taken_bytes_ += task->weight;
  taken_ += taken.size();
  return taken;
}

void Scheduler::release_taken() {
  const Lock lock(mutex_);
  if (taken_ == 0) return;
  held_[results] -= std::exchange(taken_bytes_, 0);
  released_ += std::exchange(taken_, 0);
  // A source that waits is woken for many tasks at a time.
  if (window_.size() + tuning::batch_photos <= tuning::window) source_room_.notify_one();
  memory_room_.notify_all();
  if (!to_work_.tasks.empty()) to_work_.filled.notify_one();
}

bool Scheduler::all_done() const {
  const Lock lock(mutex_);
  return closed_ && released_ == added_;
}

bool Scheduler::stopped() const {
  const Lock lock(mutex_);
  return stopped_;
}

std::optional<std::size_t> Scheduler::total() const {
  const Lock lock(mutex_);
  return closed_ ? std::optional(added_) : std::nullopt;
}

void Scheduler::stop(const std::exception_ptr& failure) {
  const Lock lock(mutex_);
  if (!stopped_) failure_ = failure;
  stopped_ = true;
  for (std::condition_variable* signal :
       {&to_read_.filled, &to_work_.filled, &to_encode_.filled, &source_room_, &memory_room_, &finished_}) {
    signal->notify_all();
  }
}

std::exception_ptr Scheduler::failure() const {
  const Lock lock(mutex_);
  return failure_;
}

}  // namespace facemill::pipeline
