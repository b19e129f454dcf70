#include "pipeline/faces/tracking.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <set>
#include <vector>

#include "core/boxes.h"
#include "vision/face/framing.h"
#include "vision/tracking/smoother.h"

namespace facemill::pipeline {
namespace {

/// Frames are searched thoroughly, and their faces named, so often.
constexpr double samples_a_second = 5;

int sample_interval(double rate) {
  return static_cast<int>(std::clamp(std::round(rate / samples_a_second), 1., 12.));
}

class KeyFrames final : public FrameStream {
 public:
  KeyFrames(Frames frames, double rate) : frames_(std::move(frames)), interval_(sample_interval(rate)) {}

  /// A frame waits for the next, since the last one of a shot is a key frame as well as the first.
  std::unique_ptr<Task> next() override {
    if (!std::exchange(has_begun_, true)) ahead_ = read(nullptr);
    if (!ahead_) return nullptr;
    std::unique_ptr<Task> task = std::move(ahead_);
    ClipFrame::Tracking& own = task->frame->tracking;
    ahead_ = read(own.pyramid.get());
    own.is_key = ++since_key_ >= interval_ || !own.camera || !ahead_ || !ahead_->frame->tracking.camera;
    if (own.is_key) since_key_ = 0;
    return task;
  }

 private:
  std::unique_ptr<Task> read(const tracking::Pyramid* before) {
    std::unique_ptr<Task> task = frames_->next();
    if (!task) return nullptr;
    ClipFrame::Tracking& own = task->frame->tracking;
    own.pyramid =
        std::make_shared<const tracking::Pyramid>(std::exchange(own.grey, {}), task->frame->info.size());
    if (before != nullptr) own.camera = before->follow_camera(*own.pyramid);
    return task;
  }

  Frames frames_;
  int interval_;
  int since_key_ = 0;
  bool has_begun_ = false;
  std::unique_ptr<Task> ahead_;
};

/// A node that holds frames back until it has their faces.
class DelayLine : public FrameStream {
 public:
  explicit DelayLine(Frames frames) : frames_(std::move(frames)) {}

  std::unique_ptr<Task> next() final {
    std::optional<tracking::TrackedFrame> faces;
    while (!(faces = take(has_ended_))) {
      if (has_ended_) return nullptr;
      std::unique_ptr<Task> task = frames_->next();
      has_ended_ = task == nullptr;
      if (task) add(*held_.emplace_back(std::move(task))->frame);
    }
    std::unique_ptr<Task> task = std::move(held_.front());
    held_.pop_front();
    apply(*faces, *task);
    return task;
  }

 private:
  virtual void add(ClipFrame& frame) = 0;
  /// Gives the faces of the oldest frame, once they are final. `last` says that no more frames will come.
  virtual std::optional<tracking::TrackedFrame> take(bool last) = 0;
  virtual void apply(tracking::TrackedFrame& faces, Task& task) = 0;

  Frames frames_;
  std::deque<std::unique_ptr<Task>> held_;
  bool has_ended_ = false;
};

class FaceTracks final : public DelayLine {
 public:
  FaceTracks(Frames frames, double rate, bool ends_tracks)
      : DelayLine(std::move(frames)), tracker_(rate), ends_tracks_(ends_tracks) {}

 private:
  void add(ClipFrame& frame) override {
    const ClipFrame::Tracking own = std::exchange(frame.tracking, {});
    tracker_.add(own.pyramid, own.camera, own.findings);
  }

  std::optional<tracking::TrackedFrame> take(bool last) override {
    while (std::optional<tracking::TrackedFrame> faces = tracker_.take(last))
      smoother_.add(std::move(*faces));
    return smoother_.take(last);
  }

  void apply(tracking::TrackedFrame& faces, Task& task) override {
    ClipFrame& frame = *task.frame;
    Record& record = task.item.record;
    if (!record.faces && !record.failed()) record.faces = records_of(faces, frame.info);
    std::map<int, Point> centres;
    for (const auto& [track, face] : faces) centres[track] = face.box.centre();
    frame.ended_tracks.clear();
    for (const auto& [track, centre] : centres_) {
      if (ends_tracks_ && !centres.contains(track)) frame.ended_tracks.push_back(track);
    }
    centres_ = std::move(centres);
  }

  std::vector<FaceRecord> records_of(const tracking::TrackedFrame& faces, const video::Info& info) const {
    std::vector<FaceRecord> made;
    for (const auto& [track, face] : faces) {
      const Box& box = face.box;
      if (common_area(box, frame_of(info.size())) < 1 || longer_side(box) < 2) continue;
      FaceRecord& own = made.emplace_back(FaceRecord{face, track});
      if (info.interlaced && centres_.contains(track)) {
        // The two fields show the face half a frame's motion apart, and either may be the one that was found.
        const Point half = (box.centre() - centres_.at(track)) * 0.5F;
        for (const Point by : {half, half * -1})
          own.box = union_of(own.box, {box.x + by.x, box.y + by.y, box.width, box.height});
      }
      if (face::points_are_astray(own)) own.keypoints.clear();
      round_as_written(own);
    }
    std::ranges::stable_sort(made, std::greater(), [](const FaceRecord& face) { return face.box.area(); });
    for (std::size_t i = 0; i < made.size(); ++i) made[i].id = static_cast<int>(i);
    return made;
  }

  tracking::Tracker tracker_;
  tracking::Smoother smoother_;
  bool ends_tracks_;
  std::map<int, Point> centres_;  ///< Where each track was in the frame before.
};

class SmoothLandmarks final : public DelayLine {
 public:
  using DelayLine::DelayLine;

 private:
  void add(ClipFrame& frame) override { smoother_.add(std::exchange(frame.tracking.fitted, {})); }
  std::optional<tracking::TrackedFrame> take(bool last) override { return smoother_.take(last); }

  void apply(tracking::TrackedFrame& faces, Task& task) override {
    for (auto& [track, smooth] : faces) {
      round_as_written(smooth);
      task.item.record.find_face(smooth.id)->landmarks = std::move(smooth.landmarks);
    }
  }

  tracking::Smoother smoother_;
};

}  // namespace

Frames mark_key_frames(Frames frames, double rate) {
  return std::make_unique<KeyFrames>(std::move(frames), rate);
}

Frames track_faces(Frames frames, double rate, bool ends_tracks) {
  return std::make_unique<FaceTracks>(std::move(frames), rate, ends_tracks);
}

std::size_t tracking_delay(double rate) {
  constexpr std::size_t for_smoothing = 6;
  return 2 * static_cast<std::size_t>(std::min(rate, 60.)) + for_smoothing;
}

Frames mark_samples(Frames frames, double rate) {
  return changed(std::move(frames), [interval = sample_interval(rate), since = 0,
                                     sampled = std::set<int>()](Task& task) mutable {
    const Record& record = task.item.record;
    if (record.failed() || !record.faces || record.faces->empty()) return;
    bool is_due = ++since >= interval;
    for (const FaceRecord& face : *record.faces)
      is_due |= face.track && face.score && sampled.insert(*face.track).second;
    if (!is_due) return;
    since = 0;
    task.frame->tracking.sample = record;
  });
}

Frames smooth_landmarks(Frames frames) { return std::make_unique<SmoothLandmarks>(std::move(frames)); }

}  // namespace facemill::pipeline
