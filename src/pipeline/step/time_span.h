#pragma once

#include <optional>

namespace facemill::pipeline {

/// The time for which some frames of a clip are on show.
class TimeSpan {
 public:
  /// Takes the frames' times in order.
  void add(double time) {
    if (!first_) first_ = time;
    last_ = time;
  }

  /// `rate` is the number of frames in a second. The last frame is taken to last as long as any.
  bool is_shorter_than(double seconds, double rate) const {
    constexpr double rounding = 1e-3;  // Some containers count in milliseconds.
    return last_ - first_.value_or(last_) + 1 / rate < seconds - rounding;
  }

 private:
  std::optional<double> first_;
  double last_ = 0;
};

}  // namespace facemill::pipeline
