// Runs a chain over all of its inputs.
#pragma once

#include <functional>

#include "core/system/signals.h"
#include "engine/devices/devices.h"
#include "pipeline/plan/plan.h"
#include "pipeline/run/observer.h"

namespace facemill::pipeline {

/// How a run finds its GPUs. Tests put back ends of their own here.
struct Gpus {
  std::function<std::vector<int>(const devices::Choice&, bool worth_a_gpu)> choose =
      [](const devices::Choice& choice, bool worth_a_gpu) { return choice.gpus(worth_a_gpu); };
  std::function<std::unique_ptr<Backend>(const cuda::Options&)> open = devices::open_gpu;
  std::function<std::size_t(int gpu)> free_memory = [](int gpu) { return devices::try_gpu(gpu).free_memory; };
  /// If set, it is called once a run on a GPU has ended well and all is written. It must end the process,
  /// which is quicker than closing the cards.
  std::function<void()> leave;
};

/// Returns the signal that ended it early, or 0.
/// Throws UsageError, or FatalError after writing the records that were finished.
int run(const Plan& plan, Observer& observer, const Gpus& gpus = {});

}  // namespace facemill::pipeline
