// How things move from frame to frame, by their pixels alone.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/pixels/image.h"

namespace facemill::tracking {

/// A frame in grey, and in halves of that down to a thumbnail. Its functions take the frame's coordinates.
class Pyramid {
 public:
  /// `grey` is one u8 channel, and shows a frame of size `frame`.
  Pyramid(Image grey, Size frame);

  struct Match {
    Point shift;
    float likeness = 0;  ///< A correlation, up to 1, which no change of exposure affects.
  };
  /// Where what lies in `box` here has gone in `other`. It looks around each of `guesses`.
  Match follow(const Box& box, const Pyramid& other, std::span<const Point> guesses) const;
  /// How the whole picture has moved; nothing if `other` is of another shot.
  std::optional<Point> follow_camera(const Pyramid& other) const;

  Size frame() const { return frame_; }

 private:
  Match search(std::size_t level, const Box& box, const Pyramid& other, Point guess, int reach) const;

  bool parts_go_on(const Pyramid& other, Point camera) const;

  Size frame_;
  float scale_;  ///< The first level's pixels for each of the frame's.
  std::vector<Image> levels_;
};

}  // namespace facemill::tracking
