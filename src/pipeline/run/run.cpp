#include "pipeline/run/run.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "core/cure.h"
#include "core/system/messages.h"
#include "pipeline/faces/clip_feed.h"
#include "pipeline/plan/tuning.h"
#include "pipeline/records/json.h"
#include "pipeline/run/threads.h"
#include "pipeline/sinks/clip_binder.h"
#include "pipeline/sinks/commit.h"
#include "pipeline/sinks/page_binder.h"
#include "pipeline/sinks/unique_faces.h"

namespace facemill::pipeline {
namespace {

using Kind = Destination::Kind;

constexpr std::size_t unknown = std::string::npos;

bool is_later_page(const Task& task, const Task& earlier) {
  const auto record_of = [](const Task& it) {
    return it.line.empty() ? it.item.record : parse_record(it.line, "");
  };
  return record_of(task).is_later_page_than(record_of(earlier));
}

class Run {
 public:
  Run(const Settings& settings, Observer& observer) : settings_(settings), observer_(observer) {}

  int go(const Gpus& gpus) {
    try {
      start(gpus);
      commit_all();
    } catch (const Stopped&) {
      scheduler_.stop();
    } catch (...) {
      scheduler_.stop(std::current_exception());
    }
    const bool complete = !scheduler_.stopped() && scheduler_.all_done();
    stop_.request_stop();
    if (pending_signal() != 0 && !threads_.end_within(tuning::stop_patience)) leave_threads_behind();
    threads_.join();
    observer_.ended(stats_, complete);
    if (scheduler_.failure()) std::rethrow_exception(scheduler_.failure());
    return complete ? 0 : pending_signal();
  }

 private:
  /// Decoders and encoders cannot be interrupted, and all that is worth keeping has been committed.
  [[noreturn]] void leave_threads_behind() {
    observer_.ended(stats_, false);
    files_.tidy_up();
    log_.tidy_up();
    std::_Exit(128 + pending_signal());
  }

  void start(const Gpus& gpus) {
    if (settings_.inputs.operands.empty() && ::isatty(STDIN_FILENO) != 0) {
      notice("no input was named, so paths are read from the terminal; Ctrl-D ends them");
    }
    if (observer_.wants_total() && (!settings_.inputs.operands.empty() || input_.previews_all())) {
      threads_.start([this, source = preview()] { count_for_progress(source); });
    }
    threads_.start([this] { feed(); });
    const std::size_t threads = settings_.device.threads;
    const std::size_t worth_a_gpu = std::min(tuning::inputs_worth_a_gpu * threads, tuning::window / 2);
    const bool automatic = settings_.device.kind == devices::Choice::Kind::automatic;
    const std::size_t inputs = automatic ? scheduler_.count_inputs(worth_a_gpu) : unknown;
    const std::vector<int> chosen = gpus.choose(settings_.device, inputs >= worth_a_gpu);
    if (!chosen.empty()) clips_.allow_nvenc();
    analyst_devices_.set_value(
        chosen.empty() ? threads_.start_on_cpu(std::min(threads, scheduler_.total().value_or(threads)))
                       : threads_.start_on_gpus(chosen, gpus.open));
  }

  void commit_all() {
    for (bool last = false; !last;) {
      last = scheduler_.stopped() || pending_signal() != 0;
      std::vector<std::unique_ptr<Task>> tasks = scheduler_.take_finished();
      for (const std::unique_ptr<Task>& task : tasks) {
        if (settings_.unique) unique_.sift(*task);
        clips_.bind(*task);
      }
      const Stopwatch::Lap lap(stats_.commit);
      commit(binder_.pass(std::move(tasks), false));
      scheduler_.release_taken();
      if (scheduler_.all_done() && !scheduler_.stopped() && pending_signal() == 0) {
        commit(binder_.pass({}, true));
        return commit_.finish();
      }
      observer_.progress(counted_ != unknown ? counted_.load() : scheduler_.total(), stats_);
    }
    throw Stopped();
  }

  void commit(const std::vector<std::unique_ptr<Task>>& tasks) {
    commit_.commit(tasks);
    for (const std::unique_ptr<Task>& task : tasks) observer_.finished(*task);
  }

  InputSource source(ByteSource lines) {
    const auto is_output = [this](const std::string& path, bool folder) {
      const std::string& skipped = settings_.inputs.skipped_folder;
      return files_.is_output(path, folder) || (folder && !skipped.empty() && is_same_file(path, skipped));
    };
    return {settings_.inputs, std::move(lines), is_output, stop_.get_token()};
  }

  InputSource preview() { return source(settings_.inputs.operands.empty() ? input_.preview() : nullptr); }

  void count_for_progress(const InputSource& inputs) {
    std::size_t count = 0;
    for_each_input(inputs, [&](std::unique_ptr<Task> task) {
      count += task->is_clip ? guess_frames(*task, settings_) : 1;
    });
    counted_ = count;
  }

  void note_input(const Task& task) {
    files_.note_input(task.line.empty() ? task.item.record.path : parse_record_head(task.line).path);
  }

  /// Returns whether more may yet come, on a pipe.
  bool note_inputs_ahead() {
    InputSource inputs = preview();
    inputs.settings.shard = {};
    for_each_input(inputs, [this](std::unique_ptr<Task> task) { note_input(*task); });
    return settings_.inputs.operands.empty() && !input_.previews_all();
  }

  AnalystDevices wait_for_devices() {
    scheduler_.expect_many();
    std::future<AnalystDevices> devices = analyst_devices_.get_future();
    while (devices.wait_for(tuning::tick) != std::future_status::ready) {
      if (stop_.stop_requested()) throw Stopped();
    }
    return devices.get();
  }

  void add(ClipFeed& feed, std::unique_ptr<Task> task) {
    bool retried = log_.match(*task);
    for (; task->replayed && task->clip_goes_on; retried = log_.match(*task))
      feed.add(std::make_unique<Task>(*task));
    feed.add(std::move(task));
    // Whether the records after it still hold depends on how it goes.
    if (!retried || !commit_.keeps_order()) return;
    feed.flush();
    scheduler_.drain();
  }

  void feed() {
    const bool note_each = files_.guards_inputs() && note_inputs_ahead();
    ClipFeed feed(settings_, {files_, stats_, stop_.get_token(), [this] { return wait_for_devices(); },
                              [this](std::unique_ptr<Task> task) { scheduler_.add(std::move(task)); }});
    const bool just_one = settings_.writes_to(Kind::file) || settings_.writes_to(Kind::stream);
    std::vector<std::unique_ptr<Task>> only;  // The pages of one file, at most.
    stats_.passed_over = for_each_input(source(input_.bytes()), [&](std::unique_ptr<Task> task) {
      if (note_each) note_input(*task);
      if (!just_one) return add(feed, std::move(task));
      if (!only.empty() && !is_later_page(*task, *only.back()))
        throw UsageError(
            with_cure("the output takes one picture, but there are several inputs", Cure::output_many));
      only.push_back(std::move(task));
    });
    if (just_one && only.empty()) throw UsageError("the output takes one picture, but there is no input");
    for (std::unique_ptr<Task>& task : only) add(feed, std::move(task));
    feed.flush();
    log_.inputs_ended();
    scheduler_.close();
  }

  const Settings& settings_;
  Observer& observer_;
  std::stop_source stop_;
  Stats stats_{settings_.chain.size()};

  StandardInput input_{stop_.get_token()};
  NamedInputs inputs_{settings_};
  RecordLog log_{settings_, inputs_};
  OutputFiles files_{settings_, log_, inputs_};
  UniqueFaces unique_{settings_.unique.value_or(0), settings_.no_face};
  ClipBinder clips_{settings_, files_, stats_};
  PageBinder binder_{settings_, files_};
  Commit commit_{settings_, log_, files_};
  Reader reader_{settings_, input_, stats_};
  Encoder encoder_{settings_, files_, stats_};
  Scheduler scheduler_{settings_.max_memory};
  std::atomic<std::size_t> counted_ = unknown;

  std::promise<AnalystDevices> analyst_devices_;
  Threads threads_{settings_, scheduler_, reader_, encoder_, files_, stats_};
};

}  // namespace

int run(const Settings& settings, Observer& observer, const Gpus& gpus) try {
  return Run(settings, observer).go(gpus);
} catch (const Stopped&) {
  return pending_signal();
}

}  // namespace facemill::pipeline
