#include "pipeline/faces/examiner.h"

#include <optional>

#include "pipeline/faces/frame_linker.h"

namespace facemill::pipeline {

Examiner::Examiner(Analysts& analysts, const Analysis& analysis, const video::Info& info, double rate,
                   Verdicts& verdicts)
    : analysts_(analysts),
      analysis_(analysis),
      info_(info),
      verdicts_(verdicts),
      sample_interval_(sample_interval(rate)) {}

bool Examiner::is_sample(const Record& record) {
  bool is_due = ++since_sample_ >= sample_interval_;
  for (const FaceRecord& face : record.faces.value())
    is_due |= face.track && face.score && sampled_tracks_.insert(*face.track).second;
  if (is_due) since_sample_ = 0;
  return is_due;
}

void Examiner::add(std::shared_ptr<const video::Frame> frame, Record record) {
  const bool has_faces = !record.failed() && !record.faces.value().empty();
  const bool named = has_faces && analysis_.names && is_sample(record);
  Pending& added = pending_.emplace_back(Pending{record, named});
  if (named || (has_faces && analysis_.fits))
    added.answer =
        analysts_.ask({.fit = analysis_.fits, .name = named}, std::move(frame), info_, std::move(record));
  if (pending_.size() > analysts_.appetite()) take_oldest();
}

FrameRecords Examiner::finish() {
  while (!pending_.empty()) take_oldest();
  pass_on(true);
  verdicts_.close();
  return std::move(done_);
}

void Examiner::take_oldest() {
  Pending& oldest = pending_.front();
  Record& record = fitted_.emplace_back(std::move(oldest.record));
  const Record examined = oldest.answer.valid() ? oldest.answer.get().record : record;
  verdicts_.note(examined, oldest.named);
  pending_.pop_front();

  if (examined.failed()) record = examined;
  tracking::TrackedFrame fresh;
  for (std::size_t i = 0; analysis_.fits && !record.failed() && i < record.faces.value().size(); ++i) {
    FaceRecord& face = (*record.faces)[i];
    const face::Face& fitted = examined.faces.value().at(i);
    const bool is_new = face.landmarks.empty() || fitted.landmarks.size() != face.landmarks.size() ||
                        fitted.landmarks[0].point() != face.landmarks[0].point();
    if (is_new && face.track) fresh.push_back({*face.track, fitted});
    static_cast<face::Face&>(face) = fitted;
    record.landmarker = examined.landmarker;
  }
  smoother_.add(std::move(fresh));
  pass_on(false);
}

void Examiner::pass_on(bool last) {
  for (; std::optional<tracking::TrackedFrame> frame = smoother_.take(last); fitted_.pop_front()) {
    for (tracking::TrackedFace& smooth : *frame)
      fitted_.front().find_face(smooth.face.id)->landmarks = std::move(smooth.face.landmarks);
    done_.add(fitted_.front());
  }
}

}  // namespace facemill::pipeline
