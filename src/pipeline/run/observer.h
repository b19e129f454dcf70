// How a run tells its caller what is happening.
#pragma once

#include "pipeline/records/record.h"
#include "pipeline/step/stats.h"

namespace facemill::pipeline {

/// What became of a picture, beyond what its record says.
struct Outcome {
  std::optional<Status> replayed;  ///< Is set if an earlier run finished it. The record then says nothing.
  bool is_frame = false;           ///< Whether it is a frame that this run has read.
  bool clip_goes_on = false;       ///< Whether a later frame of its clip follows.
  int unread_pages = 0;
  int written = 0;  ///< These two count files, members and rows.
  int kept = 0;
};

/// It is called on the thread that called `run`.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  /// Whether the inputs are worth counting ahead, for `progress`.
  virtual bool wants_total() const = 0;
  /// Is called for each record, in order. The run has no more use for it.
  virtual void finished(Record& record, const Outcome& outcome) = 0;
  /// Several times a second, at least.
  virtual void progress(std::optional<std::size_t> total, const Stats& stats) = 0;
  /// Once, also if the run ends early.
  virtual void ended(const Stats& stats, bool complete) = 0;
};

}  // namespace facemill::pipeline
