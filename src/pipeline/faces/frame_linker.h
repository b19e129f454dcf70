#pragma once

#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>

#include "pipeline/faces/analysts.h"
#include "vision/tracking/smoother.h"

namespace facemill::pipeline {

/// Has the faces of a clip's frames found, several frames at a time, and links them into tracks in order.
class FrameLinker {
 public:
  /// `rate`: of the frames that it is given, in a second. Each record goes to `out` once it has its faces.
  FrameLinker(Analysts& analysts, const video::Info& info, double rate, std::function<void(Record)> out);

  void add(FrameSource::Decoded decoded, Record record);
  void finish();

 private:
  struct Pending {
    std::shared_ptr<const tracking::Pyramid> picture;
    std::optional<Point> camera;  ///< None at a cut.
    std::shared_ptr<const video::Frame> frame;
    Record record;
    std::future<Analysts::Answer> answer;
  };

  /// A frame waits for the next, since the last one of a shot is searched as well as the first.
  void ask_about_newest(bool ends_shot);
  void track_oldest();
  void pass_on(bool last);
  void give_faces(Record& record, const tracking::TrackedFrame& faces);

  Analysts& analysts_;
  video::Info info_;
  int key_interval_;
  int since_key_ = 0;
  std::function<void(Record)> out_;
  std::deque<Pending> pending_;
  tracking::Tracker tracker_;
  tracking::Smoother smoother_;
  std::deque<Record> tracked_;    ///< Of the frames that those two hold.
  std::map<int, Point> centres_;  ///< Of each track in the frame before.
};

/// How many frames lie from one that is searched or named to the next.
int sample_interval(double rate);

}  // namespace facemill::pipeline
