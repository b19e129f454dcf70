#pragma once

#include "vision/tracking/motion.h"

namespace facemill::tracking {

/// In seconds, from one frame that is searched thoroughly to the next.
inline constexpr double search_interval = 0.2;

/// Chooses the frames of a clip that get a thorough search; tracks carry what it finds into the others. It
/// takes one in each interval, both sides of a cut, and those that show something no track could lead to.
class SearchSchedule {
 public:
  /// Takes each frame in order, with the one after it. That is null at the end.
  bool is_due(const Frame& frame, const Frame* next);

 private:
  Frame long_before_;
  Frame before_;
  double last_search_ = 0;
};

}  // namespace facemill::tracking
