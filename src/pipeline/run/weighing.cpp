#include "pipeline/run/weighing.h"

#include "pipeline/plan/tuning.h"
#include "pipeline/sources/clip_inputs.h"
#include "pipeline/sources/pipes.h"

namespace facemill::pipeline {
namespace {

/// Whether every operand is a clip, and together they take a core no longer than `seconds`.
bool has_only_short_clips(const Plan& plan, double seconds) try {
  // Most frames get only a glance of a thorough search.
  const double share = plan.faces.options.search.thorough() ? 0.3 : 1;
  for (const std::string& path : plan.inputs.operands) {
    if (is_pipe(path) || !is_clip({.path = path})) return false;
    const video::Info info = video::open_reader({path}, plan.max_pixels, 1)->info();
    seconds -= share * info.frames_announced * plan.cpu_seconds_for({}, info.size());
    if (seconds < 0 || info.frames_announced == 1) return false;
  }
  return !plan.inputs.operands.empty() && plan.clips.encoding.encoder != video::Encoder::nvenc;
} catch (const InputError&) {
  return false;
}

}  // namespace

bool is_worth_a_gpu(const Plan& plan, Scheduler& scheduler, Reader& reader) {
  const std::size_t threads = plan.device.threads;
  const std::size_t many = std::min(tuning::inputs_worth_a_gpu * threads, tuning::window / 2);
  const double enough = tuning::seconds_worth_a_gpu * static_cast<double>(threads);
  if (has_only_short_clips(plan, enough)) return false;
  const bool are_many = scheduler.count_inputs(many) >= many;
  if (are_many && (!plan.finish_unread || scheduler.unread().empty())) return true;
  double seconds = 0;
  return std::ranges::any_of(scheduler.unread(), [&](const Task* input) {
    Task task = *input;
    if (!reader.read(task)) return false;
    seconds += plan.cpu_seconds_for(task.item.record, task.file.info.size());
    return are_many || seconds > enough;
  });
}

}  // namespace facemill::pipeline
