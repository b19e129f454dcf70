#pragma once

#include <array>

#include "vision/tracking/motion.h"

namespace facemill::tracking {

/// The likeness that one face keeps from a frame to the next. In real footage 98% reach 0.65, and 99% of
/// pairs of different people stay below 0.47.
inline constexpr float same_likeness = 0.5F;
/// The same over a longer time, in which a head turns.
inline constexpr float aged_likeness = 0.4F;

/// The fine detail of what lies in a box. It tells one face from another over a few frames, with no network:
/// light and pose change little in that time.
class Appearance {
 public:
  Appearance(const Pyramid& picture, const Box& box);

  /// A correlation, up to 1.
  float likeness(const Appearance& other) const;
  /// The variance of its detail, in grey levels.
  float contrast() const;

 private:
  static constexpr int side = 20;
  static constexpr int slack = 2;  ///< The samples on each side by which two boxes may be out of line.
  static constexpr int stride = side + 2 * slack;

  std::array<float, std::size_t{stride} * stride> detail_{};
};

}  // namespace facemill::tracking
