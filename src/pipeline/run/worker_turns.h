#pragma once

#include <mutex>
#include <shared_mutex>

namespace facemill::pipeline {

/// Workers share their device's memory. A photo that does not fit beside the others' work gets a turn alone.
class WorkerTurns {
 public:
  std::shared_lock<std::shared_mutex> beside_others() {
    const std::scoped_lock wait_in_line(entrance_);
    return std::shared_lock(device_);
  }

  std::unique_lock<std::shared_mutex> alone() {
    const std::scoped_lock wait_in_line(entrance_);
    return std::unique_lock(device_);
  }

 private:
  std::mutex entrance_;  ///< Without it, a worker that wants to be alone might never be.
  std::shared_mutex device_;
};

}  // namespace facemill::pipeline
