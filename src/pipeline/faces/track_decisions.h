#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "pipeline/records/record.h"
#include "pipeline/step/time_span.h"
#include "vision/face/options.h"

namespace facemill::pipeline {

/// What is decided for whole tracks: who each is, in which frames it may stay visible, and which of its faces
/// are the best. It is given a clip's frames in order, is closed, and is then applied to each of them. In a
/// pipe it is applied a little behind the latest frame instead, and leaves a face visible only between two
/// checks that know it.
class TrackDecisions {
 public:
  /// `rate` is the number of frames in a second. Of each track, the `best` faces that pass the filters are
  /// kept, or all of them if it is 0. A track that lasts less than `min_length` seconds loses all.
  TrackDecisions(double rate, int best, const face::Filters& filters, double min_length = 0)
      : rate_(rate), best_(best), filters_(filters), min_length_(min_length) {}

  /// `is_sample` says that the frame's faces have been named and spared as those of a photo are.
  void note(const Record& frame, bool is_sample);
  void close();

  void apply(Record& frame) const;
  /// Keeps the memory flat over a clip without end. Earlier frames have been applied.
  void forget_before(int frame);

 private:
  struct Sample {
    int frame = 0;
    std::string claim;  ///< The spared person whom the face is the best match for, if any.
    bool sure = false;
  };
  /// Frames of a track in which it cannot have moved on to another face.
  struct Stretch {
    int first = 0;
    int last = 0;
    Box box;
    int unseen = 0;
    std::vector<Sample> samples;
  };
  /// Frames in which a track is known to show a spared person.
  struct Recognition {
    int first = 0;
    int last = 0;
    std::string name;
  };
  struct Votes {
    int count = 0;
    float distances = 0;  ///< Their sum.
  };
  struct Track {
    TimeSpan span;
    int last_frame = 0;
    int samples = 0;
    std::map<std::string, Votes> votes;  ///< By name.
    bool resembles_spared = false;
    std::vector<Recognition> recognitions;
    std::set<std::pair<float, int>> best;  ///< The merit and the frame of each.
  };

  void follow_stretches(const Record& frame, bool is_sample);
  static void recognise(std::vector<Recognition>& recognitions, const Stretch& stretch, bool has_ended);
  void name_and_spare(FaceRecord& face, int frame, const Track& track, std::set<std::string>& spared) const;

  double rate_;
  int best_;
  face::Filters filters_;
  double min_length_;
  std::map<int, Track> tracks_;
  std::map<int, Stretch> stretches_;  ///< The open one of each track.
};

}  // namespace facemill::pipeline
