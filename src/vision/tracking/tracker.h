// Links the faces of a clip's frames into tracks.
//
// A face is followed by its pixels into the next frame, and joins the hit that it meets there. Where it meets
// none, the followed box stands in. A new face is followed backwards in the same way, to where it came in.
// Every hit starts out as a track. Which of its boxes are given is decided a second later, from the evidence
// that it has gathered by then.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "vision/tracking/evidence.h"
#include "vision/tracking/follower.h"

namespace facemill::tracking {

/// What a detector makes of one frame. Every face has a score.
struct Findings {
  std::vector<face::Face> kept;  ///< Those that a photo would be given.
  std::vector<face::Face> weak;  ///< These may continue a track, but start none.
  bool is_thorough = false;
  float threshold = sure_score;  ///< The score from which a normal search keeps a face.
};

struct TrackedFace {
  /// From 0, as they appear. A track may be missing from frames for up to a second, and come back.
  int track = 0;
  face::Face face;  ///< It has no score where it was followed, and not found.
};
using TrackedFrame = std::vector<TrackedFace>;

/// Takes frames in order, and gives them back a second later.
class Tracker {
 public:
  void add(Frame frame, const Findings& findings);
  /// The oldest frame, once no later one can change it. `last`: no more will be added.
  std::optional<TrackedFrame> take(bool last);

 private:
  struct Moment : Frame {
    bool is_thorough = false;
    std::map<int, Place> places;  ///< By track. A track's places are in consecutive frames.
    std::vector<face::Face>
        unclaimed;  ///< Weak hits that continued no track. One may yet reach back to them.
  };
  struct Hit {
    const face::Face* face;
    Place::Sight sight;
    Evidence::Hit facts;
  };
  struct Track {
    Follower follower;
    Evidence evidence;
    double hit_at = 0;
    double seen_at = 0;  ///< The time of the follower's `as_found`.
    bool was_sure = false;
    bool persists = false;  ///< A hit of it does.
  };
  struct Number {
    int number = 0;
    double given_at = 0;
  };

  std::vector<Hit> hits_of(const Findings& findings) const;
  void follow_tracks();
  /// Returns the hits that continue no track.
  std::vector<Hit> continue_tracks(std::vector<Hit> hits);
  void continue_track(int id, const Hit& hit);
  void check_person(int id, const Hit& hit);
  void start_track(const Hit& hit);
  void reach_back(int id);
  bool is_given(const Track& track, const Place& place) const;
  int number_of(int person);

  std::deque<Moment> moments_;
  float score_power_ = 1;          ///< It takes the findings' threshold to `sure_score`.
  bool merges_ = false;            ///< Only a thorough search finds so many boxes on one head.
  std::map<int, Track> tracks_;    ///< Those that a frame in hand has.
  int next_id_ = 0;                ///< Of tracks and of persons.
  std::map<int, Number> numbers_;  ///< What persons are called outside.
  int next_number_ = 0;
};

}  // namespace facemill::tracking
