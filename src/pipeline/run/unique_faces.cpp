#include "pipeline/run/unique_faces.h"

#include "core/boxes.h"
#include "pipeline/records/base64.h"
#include "pipeline/records/json.h"
#include "pipeline/sinks/output_files.h"

namespace facemill::pipeline {
namespace {

/// A face that is small, or at the frame, changes too much from copy to copy to be known by itself.
bool is_bystander(const Box& face, const Box& largest, Size photo) {
  const Box head = grown(face, 0.15F * longer_side(face));
  return longer_side(face) < longer_side(largest) / 2 ||
         common_area(head, frame_of(photo)) < 0.99F * head.area();
}

}  // namespace

void UniqueFaces::sift(Task& task) {
  if (task.resumption.replayed) return remember(parse_record(task.text, ""));
  const Record& record = task.item.record;
  if (record.failed() || !record.faces) return;
  std::set<int> repeated;
  // This is the part of the photo that an earlier one showed, to go by its largest face.
  std::optional<Box> seen_before;
  for (const FaceRecord& face : record.faces.value()) {
    const FaceRecord& largest = record.faces->front();
    const bool was_shown = seen_before && contains(*seen_before, face.box.centre()) &&
                           is_bystander(face.box, largest.box, record.size.value());
    const std::optional<Box> earlier =
        was_shown ? seen_before : repeats_.find_or_add(from_base64(face.signature), face.box);
    if (earlier) repeated.insert(face.id);
    if (&face == &largest) seen_before = earlier;
  }
  if (!repeated.empty()) drop(task, repeated);
}

void UniqueFaces::remember(const Record& finished) {
  if (finished.failed() || !finished.faces) return;
  for (const FaceRecord& face : *finished.faces) repeats_.find_or_add(from_base64(face.signature), face.box);
}

void UniqueFaces::drop(Task& task, const std::set<int>& ids) const {
  Record& record = task.item.record;
  std::erase_if(record.faces.value(), [&](const FaceRecord& face) {
    if (ids.contains(face.id)) record.dropped.push_back({.id = face.id, .reason = "repeat", .box = face.box});
    return ids.contains(face.id);
  });
  const bool none_left = record.faces.value().empty();
  if (none_left) record.status = Status::no_face;
  if (none_left && no_face_ == NoFace::fail)
    record.reject("no_face", record.where() + ": all of its faces repeat earlier ones");

  std::vector<Draft> kept;
  std::vector<Draft> unwanted;
  bool goes = false;
  for (Draft& draft : task.drafts) {
    // A side file follows its picture, and shares its fate. A video of a whole clip needs every frame.
    if (draft.listed)
      goes = draft.face ? ids.contains(*draft.face) : none_left && no_face_ != NoFace::copy && !draft.frame;
    (goes ? unwanted : kept).push_back(std::move(draft));
  }
  OutputFiles::discard(unwanted);
  task.drafts = std::move(kept);
}

}  // namespace facemill::pipeline
