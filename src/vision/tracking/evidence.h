#pragma once

#include <deque>
#include <limits>

#include "core/geometry.h"

namespace facemill::tracking {

/// Scores are brought to a scale on which a normal search keeps the faces from this one up.
inline constexpr float sure_score = 0.7F;
/// In seconds: the farthest that a track reaches from a hit, and so how far the tracker looks ahead.
inline constexpr double longest_reach = 1;

/// The score below which a box of this size says nothing for being a face.
float floor_of(const Box& box, Size frame);

/// What speaks for a track being a face, and so how far from its hits it is given.
class Evidence {
 public:
  struct Hit {
    double time = 0;
    double frame_time = 0;  ///< Since the frame before.
    bool is_thorough = false;
    float score = 0;
    Box box;
    Size frame;
    bool is_on_head = false;  ///< Of a face with a better score.
  };

  /// Hits come in order.
  void add(const Hit& hit);
  /// A thorough search has not found it. `clarity` is how well it could be seen there, from 0 to 1.
  void miss(double clarity);

  /// In seconds of clear view. It is 0 for a track that is given only where it was found.
  double reach_at(double time) const;
  /// Whether it is more than a second box on another face's head.
  bool stands_alone() const;
  bool has_sure_hit_near(double time) const;
  bool has_one_hit() const { return hits_ == 1; }

 private:
  bool has_sure_hit_within(double seconds, double time) const;

  int hits_ = 0;
  double last_hit_ = 0;
  /// The time of its last thorough hit.
  double confirmed_at_ = -std::numeric_limits<double>::infinity();
  double reach_ = 0;          ///< What hits have earned, less what misses and age have taken.
  double peak_reach_ = 0;     ///< The same at its highest, since a face that has left is missed too.
  double own_reach_ = 0;      ///< What hits have earned that another face cannot account for.
  double recent_score_ = 0;   ///< Its mean over the last frames, in which not being found counts as 0.
  double thorough_hits_ = 0;  ///< But for huge ones. These three counts fade too.
  double tiny_hits_ = 0;      ///< Among those.
  double misses_ = 0;
  std::deque<double> sure_times_;  ///< Those that a frame in hand may be near.
};

}  // namespace facemill::tracking
