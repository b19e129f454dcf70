#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "pipeline/plan/plan.h"

namespace facemill::pipeline {

/// What holds for whole tracks: who each is, where it may stay visible, and which of its faces are the best.
class Verdicts {
 public:
  /// `rate`: of the frames that are looked at, in a second.
  Verdicts(const ClipSettings& settings, double rate) : settings_(&settings), rate_(rate) {}

  /// Takes every frame in order. `named`: an analyst has named its faces.
  void note(const Record& frame, bool named);
  void close();

  void apply(Record& frame) const;

 private:
  struct Sample {
    int frame = 0;
    std::string claim;  ///< The spared person whom it is the best match for, if any.
    bool sure = false;
  };
  /// Frames of a track in which it cannot have passed to another face.
  struct Stretch {
    int first = 0;
    int last = 0;
    Box box;
    int unseen = 0;
    std::vector<Sample> samples;
  };
  struct Pass {
    int first = 0;
    int last = 0;
    std::string name;
  };
  struct Track {
    int samples = 0;
    std::map<std::string, std::pair<int, float>>
        votes;  ///< How many for each name, and the sum of their distances.
    bool resembles_spared = false;
    std::vector<Pass> passes;
    std::set<std::pair<float, int>> best;  ///< Merits and frames.
  };

  void follow_stretches(const Record& frame, bool named);
  void grant_passes(Track& track, const Stretch& stretch) const;
  void judge(FaceRecord& face, int frame, const Track& track, std::set<std::string>& spared) const;

  const ClipSettings* settings_;
  double rate_;
  std::map<int, Track> tracks_;
  std::map<int, Stretch> stretches_;  ///< The open one of each track.
};

}  // namespace facemill::pipeline
