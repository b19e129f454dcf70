#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>

#include "core/system/signals.h"

namespace facemill::pipeline {

/// Bytes that threads take shares of. A share always fits while no other is held, so no work is too large.
class MemoryBudget {
 public:
  /// The bytes go back when it is dropped, which must be before the budget is.
  using Share = std::shared_ptr<void>;

  explicit MemoryBudget(std::size_t bytes) : limit_(bytes) {}

  std::size_t limit() const { return limit_; }

  /// Gives null if it does not fit now.
  Share try_take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    return fits(bytes) ? share_of(bytes) : nullptr;
  }

  /// Waits until it fits. Throws Stopped.
  Share take(std::size_t bytes, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!freed_.wait(lock, stop, [&] { return fits(bytes); })) throw Stopped();
    return share_of(bytes);
  }

 private:
  bool fits(std::size_t bytes) const { return held_ == 0 || held_ + bytes <= limit_; }

  Share share_of(std::size_t bytes) {
    held_ += bytes;
    return {this, [bytes](MemoryBudget* budget) {
              const std::scoped_lock lock(budget->mutex_);
              budget->held_ -= bytes;
              budget->freed_.notify_all();
            }};
  }

  std::size_t limit_;
  std::size_t held_ = 0;
  std::mutex mutex_;
  std::condition_variable_any freed_;
};

}  // namespace facemill::pipeline
