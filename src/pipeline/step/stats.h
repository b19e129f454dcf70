// Where a run's time and memory went, for --stats.
#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <map>
#include <mutex>
#include <string>

#include "pipeline/step/subject.h"

namespace facemill::pipeline {

using Clock = std::chrono::steady_clock;

/// The time that all threads together have spent on one thing.
class Stopwatch {
 public:
  /// Counts from its making to its end.
  class Lap {
   public:
    explicit Lap(Stopwatch& watch) : watch_(&watch) {}
    Lap(const Lap&) = delete;
    Lap& operator=(const Lap&) = delete;
    ~Lap() { watch_->ticks_.fetch_add((Clock::now() - start_).count(), std::memory_order_relaxed); }

   private:
    Stopwatch* watch_;
    Clock::time_point start_ = Clock::now();
  };

  template <class Work>
  auto time(const Work& work) {
    const Lap lap(*this);
    return work();
  }

  double seconds() const { return std::chrono::duration<double>(Clock::duration(ticks_)).count(); }

 private:
  std::atomic<Clock::rep> ticks_ = 0;
};

/// Counts by name, for any number of threads.
class Tally {
 public:
  void add(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    ++counts_[std::string(name)];
  }
  std::map<std::string, std::size_t> counts() const {
    const std::scoped_lock lock(mutex_);
    return counts_;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::size_t> counts_;
};

/// Counts by kind, which is mostly an extension: ".cr2".
using PassedOver = std::map<std::string, std::size_t>;

struct Stats {
  explicit Stats(std::size_t links) : steps(links) {}

  /// `counted` is what has been added for that back end so far.
  void count_gpu_peak(std::size_t peak, std::size_t& counted) {
    gpu_peak_bytes += peak - counted;
    counted = peak;
  }

  void meet(Subject subject) { subjects |= 1U << static_cast<unsigned>(subject); }
  bool has_met(Subject subject) const { return (subjects >> static_cast<unsigned>(subject) & 1U) != 0; }

  Stopwatch open, track_faces, read, host_decode, wait_for_batch, device_decode, upload, download, encode,
      write, commit;
  std::deque<Stopwatch> steps;
  Tally host_decoders;  ///< Pictures, by the library that decoded them.
  std::atomic<std::size_t> device_decoded = 0;
  std::atomic<std::size_t> device_encoded = 0;
  std::atomic<std::size_t> frames_read = 0;     ///< Those that are looked at, counted once each.
  std::atomic<std::size_t> frames_by_card = 0;  ///< A frame counts each time that it is decoded.
  std::atomic<std::size_t> frames_by_host = 0;
  std::atomic<std::size_t> batches = 0;
  std::atomic<std::size_t> splits = 0;
  std::atomic<std::size_t> gpu_peak_bytes = 0;  ///< The sum of the workers' peaks.
  std::atomic<unsigned> subjects = 0;
  std::string devices;
  PassedOver passed_over;  ///< Files that a walk or a tar had, and that are no inputs.
};

}  // namespace facemill::pipeline
