#include "pipeline/faces/frame_linker.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/boxes.h"
#include "vision/face/framing.h"

namespace facemill::pipeline {
namespace {

constexpr double samples_a_second = 5;

}  // namespace

int sample_interval(double rate) {
  return static_cast<int>(std::clamp(std::round(rate / samples_a_second), 1., 12.));
}

FrameLinker::FrameLinker(Analysts& analysts, const video::Info& info, double rate,
                         std::function<void(Record)> out)
    : analysts_(analysts),
      info_(info),
      key_interval_(sample_interval(rate)),
      out_(std::move(out)),
      tracker_(rate) {}

void FrameLinker::add(FrameSource::Decoded decoded, Record record) {
  auto picture = std::make_shared<const tracking::Pyramid>(std::move(decoded.grey), info_.size());
  std::optional<Point> camera;
  if (!pending_.empty()) {
    camera = pending_.back().picture->follow_camera(*picture);
    ask_about_newest(!camera);
  }
  pending_.push_back({std::move(picture), camera, std::move(decoded.frame), std::move(record)});
  if (pending_.size() > analysts_.appetite()) track_oldest();
}

void FrameLinker::finish() {
  if (!pending_.empty()) ask_about_newest(true);
  while (!pending_.empty()) track_oldest();
  pass_on(true);
}

void FrameLinker::ask_about_newest(bool ends_shot) {
  Pending& newest = pending_.back();
  const bool key = ++since_key_ >= key_interval_ || ends_shot || !newest.camera;
  if (key) since_key_ = 0;
  newest.answer =
      analysts_.ask({.find = true, .key = key}, std::move(newest.frame), info_, std::move(newest.record));
}

void FrameLinker::track_oldest() {
  Pending& oldest = pending_.front();
  Analysts::Answer answer = oldest.answer.get();
  tracker_.add(oldest.picture, oldest.camera, answer.findings);
  tracked_.push_back(std::move(answer.record));
  pending_.pop_front();
  pass_on(false);
}

void FrameLinker::pass_on(bool last) {
  while (std::optional<tracking::TrackedFrame> frame = tracker_.take(last)) smoother_.add(std::move(*frame));
  while (const std::optional<tracking::TrackedFrame> frame = smoother_.take(last)) {
    if (!tracked_.front().faces) give_faces(tracked_.front(), *frame);
    out_(std::move(tracked_.front()));
    tracked_.pop_front();
  }
}

void FrameLinker::give_faces(Record& record, const tracking::TrackedFrame& faces) {
  std::vector<FaceRecord>& given = record.faces.emplace();
  std::map<int, Point> centres;
  for (const auto& [track, face] : faces) {
    const Point centre = centres[track] = face.box.centre();
    if (common_area(face.box, frame_of(info_.size())) < 1 || longer_side(face.box) < 2) continue;
    FaceRecord& made = given.emplace_back(FaceRecord{face, track});
    if (info_.interlaced && centres_.contains(track)) {
      // The two fields show it half a frame's motion apart, and either may be the one that was found.
      const Point half = (centre - centres_[track]) * 0.5F;
      for (const Point by : {half, half * -1})
        made.box =
            union_of(made.box, {face.box.x + by.x, face.box.y + by.y, face.box.width, face.box.height});
    }
    if (face::points_are_astray(made)) made.keypoints.clear();
  }
  centres_ = std::move(centres);
  std::stable_sort(given.begin(), given.end(),
                   [](const FaceRecord& a, const FaceRecord& b) { return a.box.area() > b.box.area(); });
  for (std::size_t i = 0; i < given.size(); ++i) given[i].id = static_cast<int>(i);
}

}  // namespace facemill::pipeline
