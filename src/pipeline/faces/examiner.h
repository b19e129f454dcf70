#pragma once

#include <deque>
#include <future>
#include <memory>
#include <set>

#include "pipeline/faces/analysts.h"
#include "pipeline/faces/track_decisions.h"
#include "pipeline/records/frame_records.h"
#include "vision/tracking/smoother.h"

namespace facemill::pipeline {

/// Has tracked faces fitted and named, several frames at a time. It smooths the landmarks, and tells
/// `Verdicts` the rest.
class Examiner {
 public:
  /// `rate`: of the frames that it is given, in a second.
  Examiner(Analysts& analysts, const Analysis& analysis, const video::Info& info, double rate,
           Verdicts& verdicts);

  void add(std::shared_ptr<const video::Frame> frame, Record record);
  FrameRecords finish();

 private:
  struct Pending {
    Record record;
    bool named = false;
    std::future<Analysts::Answer> answer;  ///< Not valid if there was nothing to ask.
  };

  bool is_sample(const Record& record);
  void take_oldest();
  void pass_on(bool last);

  Analysts& analysts_;
  const Analysis& analysis_;
  video::Info info_;
  Verdicts& verdicts_;
  int sample_interval_;
  int since_sample_ = 0;
  std::set<int> sampled_tracks_;
  std::deque<Pending> pending_;
  tracking::Smoother smoother_;
  std::deque<Record> fitted_;  ///< Of the frames that the smoother holds.
  FrameRecords done_;
};

}  // namespace facemill::pipeline
