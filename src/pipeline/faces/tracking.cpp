#include "pipeline/faces/tracking.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <set>
#include <vector>

#include "core/boxes.h"
#include "pipeline/faces/track_decisions.h"
#include "vision/face/framing.h"
#include "vision/tracking/schedule.h"
#include "vision/tracking/smoother.h"

namespace facemill::pipeline {
namespace {

/// In seconds. Faces are named five times a second; it is a little less, since time stamps are rounded.
constexpr double sample_interval = 0.195;

class KeyFrames final : public FrameStream {
 public:
  KeyFrames(Frames frames, bool is_thorough) : frames_(std::move(frames)), is_thorough_(is_thorough) {}

  /// A frame waits for the next, which tells how long it is on show and whether its shot ends.
  std::unique_ptr<Task> next() override {
    if (!std::exchange(has_begun_, true)) ahead_ = read();
    if (!ahead_) return nullptr;
    std::unique_ptr<Task> task = std::exchange(ahead_, read());
    ClipFrame::Tracking& own = task->frame->tracking;
    own.is_key =
        is_thorough_ && schedule_.is_due(own.motion, ahead_ ? &ahead_->frame->tracking.motion : nullptr);
    return task;
  }

 private:
  std::unique_ptr<Task> read() {
    std::unique_ptr<Task> task = frames_->next();
    if (!task) return nullptr;
    ClipFrame::Tracking& own = task->frame->tracking;
    own.motion = timeline_.add(
        std::make_shared<const tracking::Pyramid>(std::exchange(own.grey, {}), task->frame->info.size()),
        task->item.record.time.value());
    return task;
  }

  Frames frames_;
  bool is_thorough_;
  tracking::Timeline timeline_;
  tracking::SearchSchedule schedule_;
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
  using DelayLine::DelayLine;

 private:
  void add(ClipFrame& frame) override {
    const ClipFrame::Tracking own = std::exchange(frame.tracking, {});
    tracker_.add(own.motion, own.findings);
  }

  std::optional<tracking::TrackedFrame> take(bool last) override {
    while (std::optional<tracking::TrackedFrame> faces = tracker_.take(last))
      smoother_.add(std::move(*faces));
    return smoother_.take(last);
  }

  void apply(tracking::TrackedFrame& faces, Task& task) override {
    Record& record = task.item.record;
    if (!record.faces && !record.failed()) record.faces = records_of(faces, task.frame->info);
    centres_.clear();
    for (const auto& [track, face] : faces) centres_[track] = face.box.centre();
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

class RunningDecisions final : public FrameStream {
 public:
  RunningDecisions(Frames frames, double rate)
      : frames_(std::move(frames)), delay_(deciding_delay(rate)), decisions_(rate, 0, {}) {}

  std::unique_ptr<Task> next() override {
    while (!has_ended_ && held_.size() <= delay_) {
      std::unique_ptr<Task> task = frames_->next();
      has_ended_ = task == nullptr;
      has_ended_ ? decisions_.close() : note_frame(decisions_, *held_.emplace_back(std::move(task)));
    }
    if (held_.empty()) return nullptr;
    std::unique_ptr<Task> task = std::move(held_.front());
    held_.pop_front();
    decisions_.apply(task->item.record);
    decisions_.forget_before(task->item.record.frame.value());
    return task;
  }

 private:
  Frames frames_;
  std::size_t delay_;
  TrackDecisions decisions_;
  std::deque<std::unique_ptr<Task>> held_;
  bool has_ended_ = false;
};

}  // namespace

void note_frame(TrackDecisions& decisions, const Task& frame) {
  const Record& record = frame.item.record;
  const std::optional<Record>& sample = frame.frame.value().tracking.sample;
  decisions.note(sample && !record.failed() ? *sample : record, sample.has_value());
}

Frames decide_on_the_way(Frames frames, double rate) {
  return std::make_unique<RunningDecisions>(std::move(frames), rate);
}

std::size_t deciding_delay(double rate) {
  return static_cast<std::size_t>(std::ceil(std::min(rate, tracking::highest_rate) * sample_interval)) + 1;
}

Frames mark_key_frames(Frames frames, const face::Search& search) {
  return std::make_unique<KeyFrames>(std::move(frames), search.thorough());
}

Frames track_faces(Frames frames) { return std::make_unique<FaceTracks>(std::move(frames)); }

std::size_t tracking_delay(double rate) {
  constexpr std::size_t for_smoothing = 6;
  return static_cast<std::size_t>(
             std::ceil(std::min(rate, tracking::highest_rate) * tracking::longest_reach)) +
         for_smoothing;
}

Frames mark_samples(Frames frames) {
  return changed(std::move(frames), [due = 0., sampled = std::set<int>()](Task& task) mutable {
    const Record& record = task.item.record;
    if (record.failed() || !record.faces || record.faces->empty()) return;
    bool is_due = record.time >= due;
    for (const FaceRecord& face : *record.faces)
      is_due |= face.track && face.score && sampled.insert(*face.track).second;
    if (!is_due) return;
    due = record.time.value() + sample_interval;
    task.frame->tracking.sample = record;
  });
}

Frames smooth_landmarks(Frames frames) { return std::make_unique<SmoothLandmarks>(std::move(frames)); }

}  // namespace facemill::pipeline
