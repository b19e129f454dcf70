// Moves tasks from stage to stage and thread to thread, bounds what they hold, and gives them back in order.
//
//   lane -> readers -> workers -> encoders -> the same lane
//
// A lane is a row of tasks that go through the stages in any order, and come out in the order in which they
// went in. The run's inputs have one lane. A clip has one more for each time that its frames go to the
// workers, with an ordered node after each. All lanes share the queues, the threads and the batches.
//
// Every limit yields to the oldest task of a lane, which somebody is waiting for, so none can jam the run.
#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <list>
#include <memory>
#include <mutex>

#include "pipeline/step/task.h"

namespace facemill::pipeline {

/// Only the scheduler looks inside.
struct Lane {
  Lane(Work its_work, std::size_t most) : work(its_work), limit(most) {}

  Work work;
  std::size_t limit;
  std::deque<std::unique_ptr<Task>> tasks;  ///< All that are under way, oldest first.
  std::condition_variable room, finished;
  bool is_closed = false;
  std::exception_ptr failure;  ///< It follows the last task.
};

/// Once it is stopped, whatever would wait throws Stopped.
class Scheduler {
 public:
  struct BatchLimit {
    std::size_t photos = 1;
    Index pixels = 0;
  };

  explicit Scheduler(std::size_t max_memory);

  // For the source.
  void add(std::unique_ptr<Task> task);
  /// Adds a task that only the commit takes.
  void add_finished(std::unique_ptr<Task> task);
  /// Adds a task that no stage takes. The caller keeps it in hand, and passes it to `done`.
  Task& add_in_hand(std::unique_ptr<Task> task);
  /// Tells `count_inputs` that there will be enough.
  void expect_many();
  /// Waits until all but so many of the inputs have been committed.
  void drain(std::size_t left = 0);
  void close() { close(inputs_); }

  // For clips. One thread adds to a lane and closes it, and another takes from it.
  Lane& open_lane(Work work, std::size_t limit);
  /// A frame that needs no work only keeps its place. Throws Stopped if the lane has been closed.
  void add(Lane& lane, std::unique_ptr<Task> frame, bool needs_work);
  void close(Lane& lane, const std::exception_ptr& failure = nullptr);
  /// Gives null after the last frame, or throws the failure that the lane was closed with.
  std::unique_ptr<Task> take(Lane& lane);
  /// Removes a lane that has been closed and emptied. After a stop it stays, since workers may have its
  /// tasks.
  void remove(Lane& lane);

  // For readers, workers and encoders. They own what they take until they pass it on.
  /// These give at most `most`, and no more than a fair share among `threads`.
  std::vector<Task*> take_to_read(std::size_t most, std::size_t threads);
  std::vector<Task*> take_to_encode(std::size_t most, std::size_t threads);
  /// Reserves memory for the task's pixels. Before it has to wait, it passes `in_hand` on to the workers.
  void admit(Task& task, std::size_t bytes, std::vector<Task*>& in_hand);
  /// The tasks of a batch are all for one kind of work.
  std::vector<Task*> take_batch(BatchLimit limit);
  void pass(Tasks tasks, Ticket::Stage next);
  /// Whether a whole batch is ready, while so many encoders keep up with their work.
  bool waits_for_workers(std::size_t encoders) const;

  // For the main thread.
  /// Says that workers will call `take_batch`. Frames, which need no reading, then go straight to them.
  void use_batches();
  /// How many inputs there are, if the source ends before `enough` and soon after its first; else `enough`.
  std::size_t count_inputs(std::size_t enough);
  /// The inputs that wait for a reader. They may be looked at until the first one starts.
  std::vector<const Task*> unread() const;
  /// The next inputs in order, perhaps none after a short wait. Call `release_taken` when they are committed.
  std::vector<std::unique_ptr<Task>> take_finished();
  void release_taken();
  bool all_done() const;
  bool stopped() const;
  /// The number of pictures, if that is known.
  std::optional<std::size_t> total() const;

  /// For any thread. The first failure is kept.
  void stop(const std::exception_ptr& failure = nullptr);
  std::exception_ptr failure() const;

  std::size_t output_limit() const { return limits_[results]; }

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Stage = Ticket::Stage;
  enum Account : std::uint8_t { lines, inputs, results };

  struct Queue {
    std::deque<Task*> tasks;
    std::condition_variable filled;
  };

  static Account account_of(Stage stage);
  template <class Condition>
  void wait(Lock& lock, std::condition_variable& signal, Condition condition) const;
  Task& add_input(Lock& lock, std::unique_ptr<Task> task, Stage first);
  Task& enter(Lane& lane, std::unique_ptr<Task> task, Stage first);
  void move(Task& task, Stage next, std::size_t weight);
  void pass_locked(Tasks tasks, Stage next);
  std::vector<Task*> take_share(Queue& queue, std::size_t most, std::size_t threads);
  bool has_room_for_results() const;
  /// Whether a batch may yet grow.
  bool expects_more() const { return being_read_ != 0 || lanes_.size() > 1; }
  void wake_those_short_of_memory();

  const std::array<std::size_t, 3> limits_;
  mutable std::mutex mutex_;
  std::array<std::size_t, 3> held_{};
  std::list<Lane> lanes_;
  Lane& inputs_;
  Queue to_read_, to_work_, to_encode_;
  std::condition_variable memory_room_;
  std::size_t entered_ = 0;  ///< Tasks of all lanes.
  std::size_t added_ = 0;    ///< This and the next three count inputs.
  std::size_t released_ = 0;
  std::size_t taken_ = 0;  ///< But not yet released.
  std::size_t taken_bytes_ = 0;
  std::size_t being_read_ = 0;  ///< Or waiting for that.
  bool uses_batches_ = false;
  bool counting_ = false;
  bool expects_many_ = false;
  bool stopped_ = false;
  std::exception_ptr failure_;
};

}  // namespace facemill::pipeline
