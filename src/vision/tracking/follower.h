#pragma once

#include <cstdint>
#include <optional>

#include "vision/face/face.h"
#include "vision/tracking/appearance.h"

namespace facemill::tracking {

/// Where a track is in one frame.
struct Place {
  enum class Sight : std::uint8_t {
    kept,        ///< Found, as a photo's search would have kept it.
    weak,        ///< Found, but less well than that.
    recognised,  ///< Followed, and it still looks as it did when it was found.
    unconfirmed,
  };

  face::Face face;
  Sight sight = Sight::kept;
  /// It changes within a track where someone else takes the face's place.
  int person = 0;
  /// From 0 to 1: how much of its detail is left by blur and fading. Where that is little, not being found
  /// says little.
  double clarity = 1;
  double from_hit = 0;         ///< In seconds of clear view, to the nearest one.
  double from_recognised = 0;  ///< The same to the nearest frame in which it was found or recognised.
  bool persists = false;       ///< The frame before or after has the same thing there.

  bool is_found() const { return sight <= Sight::weak; }
};

/// Moves its box and its keypoints.
void move(face::Face& face, Point by);

/// Follows a face by its pixels from one of its hits, forwards or backwards.
class Follower {
 public:
  explicit Follower(const Appearance& as_found) : as_found_(as_found), latest_(as_found) {}

  /// The place in `to`, which is next to `from`. Nothing if the face has left the picture. It sets `persists`
  /// of both places. `is_crossed` says that another face was found over this one.
  std::optional<Place> follow(Place& place, const Frame& from, const Frame& to, bool is_crossed);
  /// Goes on from another hit, at the same speed.
  void found(const Appearance& appearance);

  const Appearance& as_found() const { return as_found_; }
  const Appearance& latest() const { return latest_; }
  /// Whether what it follows has changed abruptly since the hit.
  bool is_broken() const { return is_broken_; }
  /// Whether it was ever so alike in two frames that a change cannot be put down to noise.
  bool was_steady() const { return was_steady_; }

 private:
  Appearance as_found_;
  Appearance latest_;
  Point own_motion_;  ///< In a frame, beside the camera's.
  bool is_broken_ = false;
  bool was_steady_ = false;
};

}  // namespace facemill::tracking
