// How things move from frame to frame, by their pixels alone.
#pragma once

#include <memory>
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

  struct Level {
    const Pixels& grey;
    float scale;  ///< Its pixels for each of the frame's.
  };
  /// The smallest level on which `length` in the frame still takes `pixels`, or else the largest.
  Level level_for(float length, float pixels) const;

  Size frame() const { return frame_; }

 private:
  std::size_t index_for(float length, float pixels) const;
  Match search(std::size_t level, const Box& box, const Pyramid& other, Point guess, int reach) const;

  bool parts_go_on(const Pyramid& other, Point camera) const;

  Size frame_;
  float scale_;  ///< The first level's pixels for each of the frame's.
  std::vector<Image> levels_;
};

/// What is known of a frame before it is searched.
struct Frame {
  std::shared_ptr<const Pyramid> picture;
  double time = 0;              ///< In seconds. It rises from frame to frame.
  std::optional<Point> camera;  ///< How the frame before has moved to give this one. None at a cut.
};

/// In frames a second. A faster clip is taken for slow motion, which bounds the frames that a second holds.
inline constexpr double highest_rate = 60;

/// Makes frames of a clip's pictures, which it is given in order.
class Timeline {
 public:
  /// `time` is the clip's own. Above `highest_rate`, the frames' time runs ahead of it.
  Frame add(std::shared_ptr<const Pyramid> picture, double time);

 private:
  Frame last_;
  double last_time_ = 0;
};

}  // namespace facemill::tracking
