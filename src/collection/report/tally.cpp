#include "collection/report/tally.h"

#include <algorithm>
#include <cmath>

#include "core/boxes.h"
#include "pipeline/records/redaction.h"

namespace facemill::report {

void Histogram::add(float value) {
  const float share = ((doubles ? std::log2(value) : value) - low) / (high - low);
  const auto bins = static_cast<float>(counts.size());
  ++counts.at(static_cast<std::size_t>(std::clamp(share * bins, 0.F, bins - 1)));
}

void Tally::add(const Record& record) {
  has_redacted_records |= record.redacted;
  if (!record.redacted_by.empty()) commands.insert(record.redacted_by);
  if (record.failed() || !record.time) ++by_status.at(static_cast<std::size_t>(record.status));
  if (record.failed()) {
    ++failures_by_code[record.error.code];
    return failures.add(record);
  }
  if (record.time) {
    if (clips.empty() || !clips.back().goes_on_with(record)) clips.emplace_back(record);
    for (const FaceRecord& face : clips.back().add(record)) plot(face);
  } else {
    add_photo(record);
  }
  for (const Output& output : record.all_outputs())
    (record.redacted && !output.is_redacted() ? unredacted_outputs : outputs).insert(output.path);
  add_redactions(record);
}

void Tally::add_photo(const Record& photo) {
  ++by_review.at(static_cast<std::size_t>(photo.review));
  for (const DroppedFace& face : photo.dropped) ++dropped_by_reason[face.reason];
  for (const Exemption& who : exemptions_of(photo)) ++visible[photo.name][who];
  for (const FaceRecord& face : photo.faces.value_or(std::vector<FaceRecord>())) {
    ++faces;
    plot(face);
  }
}

void Tally::plot(const FaceRecord& face) {
  if (face.score) scores.add(*face.score);
  sizes.add(longer_side(face.box));
  if (!face.pose) return;
  yaws.add(face.pose->yaw);
  pitches.add(face.pose->pitch);
  rolls.add(face.pose->roll);
}

void Tally::add_redactions(const Record& record) {
  const auto count = [](const Record& it) { return it.faces ? it.faces->size() : 0; };
  if (record.time && (record.path != fullest_frame_.path || count(record) > count(fullest_frame_)))
    fullest_frame_ = record;
  if (const std::optional<Record> copy = redacted_copy_of(record)) {
    const Record& shown = copy->time ? fullest_frame_ : record;
    return redactions.add({shown, record_of_output(shown, {.path = copy->path, .member = copy->member})});
  }
  const std::vector<Output> all = record.all_outputs();
  if (const auto part = std::ranges::find_if(all, is_redacted_picture); part != all.end())
    redactions.add({record, record_of_output(record, *part), false});
}

}  // namespace facemill::report
