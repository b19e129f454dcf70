#include "pipeline/run/scheduler.h"

#include <algorithm>
#include <utility>

#include "core/system/signals.h"
#include "pipeline/plan/tuning.h"

namespace facemill::pipeline {
namespace {

bool is_oldest(const Task& task) { return task.ticket.lane->tasks.front().get() == &task; }

bool starts_at(const Lane& lane, Ticket::Stage stage) {
  return !lane.tasks.empty() && lane.tasks.front()->ticket.stage == stage;
}

}  // namespace

Scheduler::Scheduler(std::size_t max_memory)
    : limits_{std::min(tuning::share_of(max_memory, tuning::lines_share), tuning::most_unread_bytes),
              tuning::share_of(max_memory, tuning::input_share),
              tuning::share_of(max_memory, tuning::output_share)},
      inputs_(lanes_.emplace_back(Work::steps, tuning::window)) {}

Scheduler::Account Scheduler::account_of(Stage stage) {
  return stage == Stage::read ? lines : stage < Stage::encode ? inputs : results;
}

template <class Condition>
void Scheduler::wait(Lock& lock, std::condition_variable& signal, Condition condition) const {
  signal.wait(lock, [&] { return stopped_ || condition(); });
  if (stopped_) throw Stopped();
}

void Scheduler::move(Task& task, Stage next, std::size_t weight) {
  Ticket& ticket = task.ticket;
  // A frame that waits for an ordered node is not counted, since that node may be waiting for the workers.
  if (ticket.work != Work::steps && next == Stage::done) weight = 0;
  held_[account_of(ticket.stage)] -= ticket.weight;
  held_[account_of(next)] += weight;
  if (ticket.stage < Stage::work && next >= Stage::work) --being_read_;
  ticket.stage = next;
  ticket.weight = weight;
}

Task& Scheduler::enter(Lane& lane, std::unique_ptr<Task> task, Stage first) {
  Task& added = *lane.tasks.emplace_back(std::move(task));
  added.ticket = {.lane = &lane, .work = lane.work, .index = entered_++};
  ++being_read_;
  pass_locked(std::array{&added}, first);
  return added;
}

Task& Scheduler::add_input(Lock& lock, std::unique_ptr<Task> task, Stage first) {
  wait(lock, inputs_.room, [&] {
    const bool roomy =
        held_[lines] <= limits_[lines] && (first != Stage::done || held_[results] <= limits_[results]);
    return inputs_.tasks.empty() || (inputs_.tasks.size() < inputs_.limit && roomy);
  });
  ++added_;
  if (counting_) inputs_.finished.notify_one();
  return enter(inputs_, std::move(task), first);
}

void Scheduler::add(std::unique_ptr<Task> task) {
  Lock lock(mutex_);
  const Stage first = task->resumption.replayed ? Stage::done : Stage::read;
  add_input(lock, std::move(task), first);
}

void Scheduler::add_finished(std::unique_ptr<Task> task) {
  Lock lock(mutex_);
  add_input(lock, std::move(task), Stage::done);
}

Task& Scheduler::add_in_hand(std::unique_ptr<Task> task) {
  Lock lock(mutex_);
  return add_input(lock, std::move(task), Stage::working);
}

void Scheduler::expect_many() {
  const Lock lock(mutex_);
  expects_many_ = true;
  inputs_.finished.notify_one();
}

void Scheduler::drain(std::size_t left) {
  Lock lock(mutex_);
  wait(lock, inputs_.room, [&] { return added_ - released_ <= left; });
}

Lane& Scheduler::open_lane(Work work, std::size_t limit) {
  const Lock lock(mutex_);
  return lanes_.emplace_back(work, limit);
}

void Scheduler::add(Lane& lane, std::unique_ptr<Task> frame, bool needs_work) {
  Lock lock(mutex_);
  wait(lock, lane.room, [&] { return lane.is_closed || lane.tasks.size() < lane.limit; });
  if (lane.is_closed) throw Stopped();
  enter(lane, std::move(frame), !needs_work ? Stage::done : uses_batches_ ? Stage::work : Stage::read);
}

void Scheduler::close(Lane& lane, const std::exception_ptr& failure) {
  const Lock lock(mutex_);
  if (!std::exchange(lane.is_closed, true)) lane.failure = failure;
  lane.finished.notify_one();
  lane.room.notify_one();
}

std::unique_ptr<Task> Scheduler::take(Lane& lane) {
  Lock lock(mutex_);
  wait(lock, lane.finished,
       [&] { return starts_at(lane, Stage::done) || (lane.is_closed && lane.tasks.empty()); });
  if (lane.tasks.empty() && lane.failure) std::rethrow_exception(lane.failure);
  if (lane.tasks.empty()) return nullptr;
  std::unique_ptr<Task> frame = std::move(lane.tasks.front());
  lane.tasks.pop_front();
  held_[results] -= frame->ticket.weight;
  lane.room.notify_one();
  wake_those_short_of_memory();
  return frame;
}

void Scheduler::remove(Lane& lane) {
  const Lock lock(mutex_);
  if (!stopped_) lanes_.remove_if([&](const Lane& other) { return &other == &lane; });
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
    // A frame may never become the oldest of its lane until the frames of another have been worked on.
    const bool has_room = held_[inputs] + bytes <= limits_[inputs] || (task.frame && held_[inputs] == 0);
    return is_oldest(task) || (has_room && held_[results] <= limits_[results]);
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
  return held_[results] <= limits_[results] ||
         std::ranges::any_of(lanes_, [](const Lane& lane) { return starts_at(lane, Stage::work); });
}

std::vector<Task*> Scheduler::take_batch(BatchLimit limit) {
  std::deque<Task*>& ready = to_work_.tasks;
  Lock lock(mutex_);
  std::vector<Task*> batch;
  while (batch.empty()) {
    wait(lock, to_work_.filled, [&] { return !ready.empty() && has_room_for_results(); });
    to_work_.filled.wait_for(lock, tuning::batch_patience,
                             [&] { return ready.size() >= limit.photos || !expects_more(); });
    Index pixels = 0;
    for (auto next = ready.begin(); next != ready.end() && batch.size() < limit.photos;) {
      Task& task = **next;
      if (!batch.empty() && task.ticket.work != batch.front()->ticket.work) {
        ++next;
        continue;
      }
      pixels += task.file.info.stored_size.area();
      if (pixels > limit.pixels && !batch.empty()) break;
      task.ticket.stage = Stage::working;
      batch.push_back(&task);
      next = ready.erase(next);
      if (task.ticket.work != Work::steps) limit.photos = std::min(limit.photos, tuning::batch_frames);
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

bool Scheduler::waits_for_workers(std::size_t encoders) const {
  const Lock lock(mutex_);
  return to_work_.tasks.size() >= tuning::batch_photos && to_encode_.tasks.size() < encoders;
}

void Scheduler::pass_locked(Tasks tasks, Stage next) {
  std::deque<Task*>& ready = to_work_.tasks;
  bool wake_worker = next == Stage::work && ready.empty();
  for (Task* task : tasks) {
    move(*task, next, task->bytes());
    if (next == Stage::read) to_read_.tasks.push_back(task);
    if (next == Stage::work) {
      const auto is_older = [](const Task* a, const Task* b) { return a->ticket.index < b->ticket.index; };
      ready.insert(std::upper_bound(ready.begin(), ready.end(), task, is_older), task);
      wake_worker |= is_oldest(*task) || ready.size() == tuning::batch_photos;
    }
    if (next == Stage::encode) to_encode_.tasks.push_back(task);
    if (next == Stage::done && is_oldest(*task)) task->ticket.lane->finished.notify_one();
    if (next == Stage::done && task->frame) memory_room_.notify_all();
  }
  if (next == Stage::read && to_read_.tasks.size() == 1) to_read_.filled.notify_one();
  if (next == Stage::encode) to_encode_.filled.notify_one();
  if (!ready.empty() && (wake_worker || !expects_more())) to_work_.filled.notify_all();
}

void Scheduler::wake_those_short_of_memory() {
  memory_room_.notify_all();
  if (!to_work_.tasks.empty()) to_work_.filled.notify_one();
}

void Scheduler::use_batches() {
  const Lock lock(mutex_);
  uses_batches_ = true;
}

std::size_t Scheduler::count_inputs(std::size_t enough) {
  Lock lock(mutex_);
  counting_ = true;
  const auto known = [&] { return inputs_.is_closed || stopped_ || expects_many_ || added_ >= enough; };
  while (added_ == 0 && !known() && pending_signal() == 0) inputs_.finished.wait_for(lock, tuning::tick);
  inputs_.finished.wait_for(lock, tuning::list_patience, known);
  counting_ = false;
  if (stopped_ || pending_signal() != 0) return 0;
  return inputs_.is_closed && !expects_many_ ? std::min(added_, enough) : enough;
}

std::vector<const Task*> Scheduler::unread() const {
  const Lock lock(mutex_);
  return {to_read_.tasks.begin(), to_read_.tasks.end()};
}

std::vector<std::unique_ptr<Task>> Scheduler::take_finished() {
  std::deque<std::unique_ptr<Task>>& tasks = inputs_.tasks;
  Lock lock(mutex_);
  inputs_.finished.wait_for(lock, tuning::tick, [&] {
    return starts_at(inputs_, Stage::done) || stopped_ || (inputs_.is_closed && tasks.empty());
  });
  std::vector<std::unique_ptr<Task>> taken;
  for (; starts_at(inputs_, Stage::done); tasks.pop_front()) taken.push_back(std::move(tasks.front()));
  for (const std::unique_ptr<Task>& task : taken) taken_bytes_ += task->ticket.weight;
  taken_ += taken.size();
  return taken;
}

void Scheduler::release_taken() {
  const Lock lock(mutex_);
  if (taken_ == 0) return;
  held_[results] -= std::exchange(taken_bytes_, 0);
  released_ += std::exchange(taken_, 0);
  // A source that waits is woken for many tasks at a time.
  if (inputs_.tasks.size() + tuning::batch_photos <= inputs_.limit) inputs_.room.notify_one();
  wake_those_short_of_memory();
}

bool Scheduler::all_done() const {
  const Lock lock(mutex_);
  return inputs_.is_closed && released_ == added_;
}

bool Scheduler::stopped() const {
  const Lock lock(mutex_);
  return stopped_;
}

std::optional<std::size_t> Scheduler::total() const {
  const Lock lock(mutex_);
  return inputs_.is_closed && !expects_many_ ? std::optional(added_) : std::nullopt;
}

void Scheduler::stop(const std::exception_ptr& failure) {
  const Lock lock(mutex_);
  if (!stopped_) failure_ = failure;
  stopped_ = true;
  for (Queue* queue : {&to_read_, &to_work_, &to_encode_}) queue->filled.notify_all();
  memory_room_.notify_all();
  for (Lane& lane : lanes_) {
    lane.room.notify_all();
    lane.finished.notify_all();
  }
}

std::exception_ptr Scheduler::failure() const {
  const Lock lock(mutex_);
  return failure_;
}

}  // namespace facemill::pipeline
