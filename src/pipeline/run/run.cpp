#include "pipeline/run/run.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "core/cure.h"
#include "core/system/messages.h"
#include "pipeline/faces/face_tools.h"
#include "pipeline/plan/tuning.h"
#include "pipeline/records/json.h"
#include "pipeline/run/commit.h"
#include "pipeline/run/threads.h"
#include "pipeline/run/weighing.h"
#include "pipeline/sources/clip_frames.h"
#include "pipeline/sources/clip_inputs.h"
#include "pipeline/sources/pipes.h"

namespace facemill::pipeline {
namespace {

using Kind = Destination::Kind;

constexpr std::size_t unknown = std::string::npos;

bool is_later_page(const Task& task, const Task& earlier) {
  const auto record_of = [](const Task& it) {
    return it.origin.line.empty() ? it.item.record : parse_record(it.origin.line, "");
  };
  return record_of(task).is_later_page_than(record_of(earlier));
}

Sinks open_sinks(const SinkServices& services) {
  Sinks sinks;
  for (const Link& link : services.plan.chain)
    sinks.push_back(link.destination ? link.destination->open(services, sinks.size()) : nullptr);
  return sinks;
}

class Run {
 public:
  Run(const Plan& plan, Observer& observer) : plan_(plan), observer_(observer) {}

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
    if (pending_signal() != 0 && !threads_.end_within(tuning::stop_patience)) {
      // Decoders and encoders cannot be interrupted, and all that is worth keeping has been committed.
      prepare_to_leave(false);
      std::_Exit(128 + pending_signal());
    }
    if (complete && uses_gpu_ && gpus.leave) {
      prepare_to_leave(true);
      gpus.leave();
    }
    threads_.join();
    observer_.ended(stats_, complete);
    if (scheduler_.failure()) std::rethrow_exception(scheduler_.failure());
    return complete ? 0 : pending_signal();
  }

 private:
  /// Does what must not be skipped if the process ends without its destructors.
  void prepare_to_leave(bool complete) {
    observer_.ended(stats_, complete);
    files_.tidy_up();
    log_.tidy_up();
  }

  void start(const Gpus& gpus) {
    if (plan_.inputs.operands.empty() && ::isatty(STDIN_FILENO) != 0) {
      notice("no input was named, so paths are read from the terminal; Ctrl-D ends them");
    }
    if (observer_.wants_total() && (!plan_.inputs.operands.empty() || input_.previews_all())) {
      threads_.start([this, source = preview()] { count_for_progress(source); });
    }
    threads_.start([this] { feed(); });
    const std::size_t threads = plan_.device.threads;
    const bool wants_gpu = plan_.device.kind == devices::Choice::Kind::automatic
                               ? is_worth_a_gpu(plan_, scheduler_, reader_)
                               : plan_.device.kind != devices::Choice::Kind::cpu;
    if (wants_gpu) threads_.start([this] { preload_face_models(plan_); });
    const std::vector<int> chosen = gpus.choose(plan_.device, wants_gpu);
    uses_gpu_ = !chosen.empty();
    if (!chosen.empty())
      sink_services_.open_card = [open = gpus.open, device = chosen.front()] {
        return open({.device = device});
      };
    clip_devices_.set_value(
        chosen.empty() ? threads_.start_on_cpu(std::min(threads, scheduler_.total().value_or(threads)))
                       : threads_.start_on_gpus(chosen, gpus));
  }

  void commit_all() {
    for (bool last = false; !last;) {
      last = scheduler_.stopped() || pending_signal() != 0;
      std::vector<std::unique_ptr<Task>> tasks = scheduler_.take_finished();
      const Stopwatch::Lap lap(stats_.commit);
      for (std::unique_ptr<Task>& task : tasks) {
        if (plan_.unique && !task->frame) unique_.sift(*task);
        commit_.add(std::move(task));
      }
      commit_.flush();
      scheduler_.release_taken();
      if (scheduler_.all_done() && !scheduler_.stopped() && pending_signal() == 0) return commit_.finish();
      observer_.progress(counted_ != unknown ? counted_.load() : scheduler_.total(), stats_);
    }
    throw Stopped();
  }

  InputSource source(ByteSource lines) {
    const auto is_output = [this](const std::string& path, bool folder) {
      const std::string& skipped = plan_.inputs.skipped_folder;
      return files_.is_output(path, folder) || (folder && !skipped.empty() && is_same_file(path, skipped));
    };
    return {plan_.inputs, std::move(lines), is_output, stop_.get_token()};
  }

  InputSource preview() {
    InputSource inputs = source(plan_.inputs.operands.empty() ? input_.preview() : nullptr);
    inputs.is_preview = true;
    return inputs;
  }

  void count_for_progress(const InputSource& inputs) {
    std::size_t count = 0;
    bool is_known = true;
    for_each_input(inputs, [&](std::unique_ptr<Task> task) {
      count += task->origin.is_clip ? guess_frames(*task, plan_) : 1;
      is_known &= !task->origin.is_unopened;
    });
    if (is_known) counted_ = count;
  }

  void note_input(const Task& task) {
    files_.note_input(task.origin.line.empty() ? task.item.record.path
                                               : parse_record_head(task.origin.line).path);
  }

  /// Returns whether more may yet come, on a pipe.
  bool note_inputs_ahead() {
    InputSource inputs = preview();
    inputs.settings.shard = {};
    for_each_input(inputs, [this](std::unique_ptr<Task> task) { note_input(*task); });
    return plan_.inputs.operands.empty() && !input_.previews_all();
  }

  /// The first clip has to wait until the device has been chosen.
  const ClipServices& clip_services() {
    if (clip_services_) return *clip_services_;
    scheduler_.expect_many();
    std::future<ClipDevices> devices = clip_devices_.get_future();
    while (devices.wait_for(tuning::tick) != std::future_status::ready) {
      if (stop_.stop_requested()) throw Stopped();
    }
    return clip_services_.emplace(ClipServices{plan_, scheduler_, sinks_, files_, unique_, frame_memory_,
                                               stats_, stop_.get_token(), devices.get()});
  }

  void run_to_the_sinks(Task& clip, const ClipServices& services) {
    const auto work = [&] {
      if (!clip.origin.clip.pipe && clip.item.record.member.empty() && is_pipe(clip.item.record.path))
        reopen_pipe(clip);
      reader_.open_clip(clip);
      clip.sequence = run_clip(clip, services);
    };
    if (!attempt_on(clip, work)) encoder_.encode(clip);
  }

  /// Records may name a FIFO through which their clip is sent again.
  void reopen_pipe(Task& clip) const {
    const std::string& path = clip.item.record.path;
    if (path == "-" || !exists(path)) throw source_is_gone();
    const auto stream = std::make_shared<Lookahead>(open_pipe(path, false, stop_.get_token()));
    if (stream->peek(1).empty()) throw source_is_gone();
    clip.origin.clip = piped_clip(path, stream);
  }

  /// The frames of a pipe take its place among the inputs, so the source's own thread runs it.
  void run_piped_clip(std::unique_ptr<Task> task) {
    const ClipServices& services = clip_services();
    scheduler_.drain();
    run_to_the_sinks(*task, services);
    scheduler_.add_finished(std::move(task));
  }

  /// The clip's task keeps its place among the inputs, while a thread of its own takes its frames to the
  /// sinks.
  void start_clip(std::unique_ptr<Task> task) {
    const ClipServices& services = clip_services();
    scheduler_.drain(clips_at_once(services) - 1);
    threads_.start([this, &services, clip = &scheduler_.add_in_hand(std::move(task))] {
      run_to_the_sinks(*clip, services);
      scheduler_.pass({&clip, 1}, Ticket::Stage::done);
    });
    has_clips_under_way_ = true;
  }

  void schedule(std::unique_ptr<Task> task) {
    if (task->origin.is_clip && !task->resumption.replayed) {
      const bool is_piped = task->item.record.member.empty() && is_pipe(task->item.record.path);
      return is_piped ? run_piped_clip(std::move(task)) : start_clip(std::move(task));
    }
    // Photos behind a clip would fill the memory with results, and then keep the workers from its frames.
    if (std::exchange(has_clips_under_way_, false)) scheduler_.drain();
    scheduler_.add(std::move(task));
  }

  void add(std::unique_ptr<Task> task) {
    bool retried = log_.match(*task);
    for (; task->resumption.replayed && task->resumption.clip_goes_on; retried = log_.match(*task))
      schedule(std::make_unique<Task>(*task));
    schedule(std::move(task));
    // Whether the records after a retried input still hold depends on how it goes.
    if (retried && commit_.keeps_order()) scheduler_.drain();
  }

  void feed() {
    const bool note_each = files_.guards_inputs() && note_inputs_ahead();
    InputSource inputs = source(input_.bytes());
    inputs.has_paused = [this] { return input_.has_paused(); };
    const bool just_one = plan_.writes_to(Kind::file) || plan_.writes_to(Kind::stream);
    std::vector<std::unique_ptr<Task>> only;  // The pages of one file, at most.
    bool has_series = false;
    stats_.passed_over = for_each_input(inputs, [&](std::unique_ptr<Task> task) {
      if (note_each) note_input(*task);
      has_series |= task->origin.is_in_series && !plan_.writes_to(Kind::file);
      if (!just_one || (has_series && only.empty() && !task->origin.is_clip)) return add(std::move(task));
      if (!only.empty() && !is_later_page(*task, *only.back()))
        throw UsageError(
            with_cure("the output takes one picture, but there are several inputs", Cure::output_many));
      only.push_back(std::move(task));
    });
    if (just_one && only.empty() && !has_series)
      throw UsageError("the output takes one picture, but there is no input");
    for (std::unique_ptr<Task>& task : only) add(std::move(task));
    log_.inputs_ended();
    scheduler_.close();
  }

  const Plan& plan_;
  Observer& observer_;
  std::stop_source stop_;
  Stats stats_{plan_.chain.size()};

  StandardInput input_{stop_.get_token()};
  NamedInputs inputs_{plan_};
  RecordLog log_{plan_, inputs_};
  OutputFiles files_{plan_, log_, inputs_};
  UniqueFaces unique_{plan_.unique.value_or(0), plan_.no_face};
  SinkServices sink_services_{plan_, files_, stats_};
  Sinks sinks_ = open_sinks(sink_services_);
  Commit commit_{plan_, sinks_, log_, files_, observer_};
  Reader reader_{plan_, stats_};
  Encoder encoder_{plan_, sinks_};
  Scheduler scheduler_{plan_.max_memory};
  std::atomic<std::size_t> counted_ = unknown;

  MemoryBudget frame_memory_{tuning::share_of(plan_.max_memory, tuning::frames_share)};
  std::promise<ClipDevices> clip_devices_;
  std::optional<ClipServices> clip_services_;  ///< This and the next are the source's.
  bool has_clips_under_way_ = false;
  bool uses_gpu_ = false;
  Threads threads_{plan_, scheduler_, reader_, encoder_, files_, stats_};
};

}  // namespace

int run(const Plan& plan, Observer& observer, const Gpus& gpus) try {
  return Run(plan, observer).go(gpus);
} catch (const Stopped&) {
  return pending_signal();
}

}  // namespace facemill::pipeline
