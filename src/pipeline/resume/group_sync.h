#pragma once

#include <chrono>
#include <future>
#include <set>

#include "pipeline/resume/journal.h"

namespace facemill::pipeline {

/// Has a run's files put on the disk every few seconds, in the background, and notes in the journal how far
/// that has got. Syncing each file would take longer than making it.
class GroupSync {
 public:
  explicit GroupSync(const Plan& plan);

  /// Call it whenever all that the journal tells of has been written. Throws FatalError if a disk has failed.
  void keep_up(Journal& journal);

 private:
  std::set<std::string> folders_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::future<std::size_t> under_way_;  ///< Gives the number of entries that it covers.
};

}  // namespace facemill::pipeline
