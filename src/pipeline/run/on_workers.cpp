#include "pipeline/run/on_workers.h"

#include <thread>

#include "core/system/signals.h"
#include "pipeline/sinks/output_files.h"

namespace facemill::pipeline {
namespace {

class WorkedFrames final : public FrameStream {
 public:
  WorkedFrames(Frames frames, Scheduler& scheduler, Lane& lane, std::function<bool(const Task&)> needs_work)
      : scheduler_(scheduler), lane_(lane) {
    feeder_ = std::jthread([this, frames = std::move(frames), needs_work = std::move(needs_work)] {
      block_signals_on_this_thread();
      try {
        while (std::unique_ptr<Task> frame = frames->next()) {
          const bool is_needed = needs_work(*frame);
          scheduler_.add(lane_, std::move(frame), is_needed);
        }
        scheduler_.close(lane_);
      } catch (...) {
        scheduler_.close(lane_, std::current_exception());
      }
    });
  }

  /// If the clip has failed further on, some frames are still with the workers, and have to be waited for.
  ~WorkedFrames() override {
    scheduler_.close(lane_);
    discard_the_rest();
    feeder_.join();
    scheduler_.remove(lane_);
  }

  std::unique_ptr<Task> next() override { return scheduler_.take(lane_); }

 private:
  void discard_the_rest() try {
    while (const std::unique_ptr<Task> frame = next()) OutputFiles::discard(frame->drafts);
  } catch (...) {
    return;  // The lane is empty, or the run has been stopped.
  }

  Scheduler& scheduler_;
  Lane& lane_;
  std::jthread feeder_;
};

}  // namespace

Frames on_workers(Frames frames, Scheduler& scheduler, Work work, std::size_t limit,
                  std::function<bool(const Task&)> needs_work) {
  return std::make_unique<WorkedFrames>(std::move(frames), scheduler, scheduler.open_lane(work, limit),
                                        std::move(needs_work));
}

}  // namespace facemill::pipeline
