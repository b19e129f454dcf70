#include "collection/report/tally.h"

#include <algorithm>
#include <cmath>

#include "codec/video/clip.h"
#include "core/boxes.h"

namespace facemill::report {

void Histogram::add(float value) {
  const float share = ((doubles ? std::log2(value) : value) - low) / (high - low);
  const auto bins = static_cast<float>(counts.size());
  ++counts.at(static_cast<std::size_t>(std::clamp(share * bins, 0.F, bins - 1)));
}

void Tally::add(const Record& record) {
  ++by_status.at(static_cast<std::size_t>(record.status));
  if (record.time) ++frames;
  hints_at_redaction_ |= record.search == "thorough" || record.review != ReviewState::none ||
                         record.error.code == "normal_search";
  if (record.failed()) {
    ++failures_by_code[record.error.code];
    return failures.add(record);
  }
  ++by_review.at(static_cast<std::size_t>(record.review));
  for (const DroppedFace& face : record.dropped) {
    ++dropped_by_reason[face.reason];
    ++visible[record.name][{"", "dropped for " + face.reason}];
  }
  for (const FaceRecord& face : record.faces.value_or(std::vector<FaceRecord>())) add_face(record, face);
  for (const Output& output : record.all_outputs()) outputs.insert(output.path);
  add_redactions(record);
}

void Tally::add_face(const Record& record, const FaceRecord& face) {
  ++faces;
  if (face.score) scores.add(*face.score);
  sizes.add(longer_side(face.box));
  if (face.pose) {
    yaws.add(face.pose->yaw);
    pitches.add(face.pose->pitch);
    rolls.add(face.pose->roll);
  }
  if (face.stays_visible())
    ++visible[record.name][{face.person, face.keep ? "marked to keep" : "spared by name"}];
  hints_at_redaction_ |= face.stays_visible();
}

void Tally::add_redactions(const Record& record) {
  const auto count = [](const Record& it) { return it.faces ? it.faces->size() : 0; };
  if (record.time && (record.path != fullest_frame_.path || count(record) > count(fullest_frame_)))
    fullest_frame_ = record;
  const std::vector<Output> all = record.all_outputs();
  const auto found =
      std::find_if(all.rbegin(), all.rend(), [](const Output& output) { return output.step == "redact"; });
  if (found == all.rend()) return;
  hints_at_redaction_ = true;
  const bool is_whole = std::distance(found, all.rend()) <= std::ssize(record.outputs);
  redactions.add(
      {record.time && video::is_named_like_a_clip(found->path) ? fullest_frame_ : record, *found, is_whole});
}

}  // namespace facemill::report
