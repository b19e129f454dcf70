#include "collection/report/clip_tally.h"

#include "pipeline/records/redaction.h"

namespace facemill::report {
namespace {

void count_frame(ClipTally::Seconds& seconds, const Record& frame, double length) {
  const std::vector<FaceRecord> faces = frame.faces.value_or(std::vector<FaceRecord>());
  seconds.all += length;
  if (!faces.empty()) seconds.with_faces += length;
  if (frame.redacted && std::ranges::any_of(faces, is_hidden<FaceRecord>)) seconds.with_hidden += length;
  if (frame.review == ReviewState::approved) seconds.approved += length;
  const std::vector<Exemption> exemptions = exemptions_of(frame);
  for (const Exemption& who : std::set(exemptions.begin(), exemptions.end())) seconds.visible[who] += length;
}

}  // namespace

std::vector<Exemption> exemptions_of(const Record& record) {
  std::vector<Exemption> all;
  if (!record.redacted) return all;
  for (const DroppedFace& face : record.dropped) {
    if (!is_hidden(face)) all.emplace_back("", "dropped for " + face.reason);
  }
  for (const FaceRecord& face : record.faces.value_or(std::vector<FaceRecord>())) {
    if (!is_hidden(face)) all.emplace_back(face.person, face.keep ? "marked to keep" : "spared by name");
  }
  return all;
}

std::vector<FaceRecord> ClipTally::add(const Record& frame) {
  if (latest_.time) {
    latest_step_ = frame.time.value() - *latest_.time;
    count_frame(before_latest_, latest_, latest_step_);
  }
  latest_ = frame;
  if (std::optional<Record> copy = redacted_copy_of(frame); copy && copy->time) video = std::move(copy);

  std::vector<FaceRecord> newcomers;
  std::size_t untracked = 0;
  for (const FaceRecord& face : frame.faces.value_or(std::vector<FaceRecord>())) {
    if (!face.track) {
      most_untracked_ = std::max(most_untracked_, ++untracked);
      continue;
    }
    const auto [track, is_new] = tracks_.try_emplace(*face.track);
    if (is_new) newcomers.push_back(face);
    if (!face.person.empty()) track->second.person = face.person;
    track->second.is_hidden |= frame.redacted && is_hidden(face);
  }
  return newcomers;
}

ClipTally::Seconds ClipTally::seconds() const {
  Seconds all = before_latest_;
  count_frame(all, latest_, latest_step_);
  return all;
}

std::size_t ClipTally::people(bool only_hidden) const {
  std::set<std::string> names;
  std::size_t unnamed = only_hidden && !latest_.redacted ? 0 : most_untracked_;
  for (const auto& [number, track] : tracks_) {
    if (only_hidden && !track.is_hidden) continue;
    track.person.empty() ? void(++unnamed) : void(names.insert(track.person));
  }
  return names.size() + unnamed;
}

}  // namespace facemill::report
