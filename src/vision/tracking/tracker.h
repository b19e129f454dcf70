// Links the faces of a clip's frames into tracks.
//
// A face is followed by its pixels into the next frame, and joins the detection that it meets there. Where it
// meets none, the followed box stands in. A new face is followed backwards in the same way, to where it came
// in.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "vision/face/face.h"
#include "vision/tracking/motion.h"

namespace facemill::tracking {

/// What a detector makes of one frame.
struct Findings {
  std::vector<face::Face> sure;
  std::vector<face::Face> weak;  ///< These may continue a track, but start none.
};

struct TrackedFace {
  int track = 0;
  face::Face face;  ///< It has no score where it was followed, and not found.
};
using TrackedFrame = std::vector<TrackedFace>;

/// Takes frames in order, and gives them back two seconds later.
class Tracker {
 public:
  /// `rate`: of the frames that it is given, in a second.
  explicit Tracker(double rate);

  /// `camera` is how the frame before has moved to give this one; none at a cut.
  void add(std::shared_ptr<const Pyramid> picture, std::optional<Point> camera, const Findings& findings);
  /// The oldest frame, once no later one can change it. `last`: no more will be added.
  std::optional<TrackedFrame> take(bool last);

 private:
  struct Place {
    face::Face face;
    bool sure = false;     ///< Found, and not weakly.
    bool guessed = false;  ///< Neither found, nor recognised by its pixels.
  };
  struct Moment {
    std::shared_ptr<const Pyramid> picture;
    std::optional<Point> camera;
    std::map<int, Place> places;  ///< By track.
  };
  struct Track {
    Point own_motion;  ///< In a frame, beside the camera's.
    int unseen = 0;    ///< Frames since it was last found.
    int guessed = 0;   ///< Frames since it was last found or recognised.
  };

  static std::optional<Place> followed(const Place& place, const Pyramid& from, const Pyramid& to,
                                       Point camera, Point own_motion);
  void predict();
  /// Returns the faces that continue no track.
  std::vector<face::Face> continue_tracks(const std::vector<face::Face>& faces, bool sure,
                                          std::set<int>& found);
  void close_gap(int id, const Place& found);
  void start_track(const face::Face& face);
  void reach_back(int id);
  void end_track(int id);
  /// Whether the frames in hand bear out a track that begins in the oldest.
  bool is_believable(int id) const;

  int patience_;  ///< The frames that a track may go unseen, and reach back.

  Size size_;
  std::deque<Moment> moments_;
  std::map<int, Track> live_;
  int next_id_ = 0;
  std::map<int, int> numbers_;  ///< What believed tracks are called outside: from 0, as they appear.
  int next_number_ = 0;
  std::map<int, int> doubted_;  ///< For each other track, how many of its frames were left out lately.
};

}  // namespace facemill::tracking
