#include "pipeline/faces/track_decisions.h"

#include <algorithm>
#include <optional>

#include "core/boxes.h"

namespace facemill::pipeline {
namespace {

/// In seconds. After a longer time without a detection, a track may come back on somebody else.
constexpr double longest_unseen = 0.2;
/// A pass outlasts so many samples in a row that do not show its holder, as when a head turns.
constexpr std::size_t most_misses = 2;

bool is_crossed(const FaceRecord& face, const std::vector<FaceRecord>& faces) {
  return std::any_of(faces.begin(), faces.end(), [&](const FaceRecord& other) {
    // Two faces cannot change places unless they are of about one size.
    const auto [smaller, larger] = std::minmax({face.box.area(), other.box.area()});
    return &other != &face && smaller > larger / 4 && common_area(face.box, other.box) > 0.3F * smaller;
  });
}

}  // namespace

void Verdicts::note(const Record& frame, bool named) {
  if (frame.failed() || !frame.faces) return close();
  for (const FaceRecord& face : *frame.faces) {
    if (!face.track) continue;
    Track& track = tracks_[*face.track];
    if (named && face.score) ++track.samples;
    if (named && face.score && face.distance) {
      auto& [count, distances] = track.votes[face.person];
      ++count;
      distances += *face.distance;
    }
    track.resembles_spared |= named && !face.spare.empty();
    if (const std::optional<float> merit =
            settings_->best != 0 ? settings_->analysis.merit(face) : std::nullopt)
      track.best.emplace(*merit, frame.frame.value());
    if (std::ssize(track.best) > settings_->best) track.best.erase(track.best.begin());
  }
  if (settings_->analysis.names) follow_stretches(frame, named);
}

void Verdicts::follow_stretches(const Record& frame, bool named) {
  const int number = frame.frame.value();
  std::map<int, Stretch> going_on;
  for (const FaceRecord& face : frame.faces.value()) {
    if (!face.track || is_crossed(face, *frame.faces)) continue;
    const auto earlier = stretches_.find(*face.track);
    const bool follows = earlier != stretches_.end() && overlap_of(earlier->second.box, face.box) > 0.3F &&
                         earlier->second.unseen <= longest_unseen * rate_;
    Stretch& stretch = going_on[*face.track] =
        follows ? std::move(stretches_.extract(earlier).mapped()) : Stretch{number};
    stretch.last = number;
    stretch.box = face.box;
    stretch.unseen = face.score ? 0 : stretch.unseen + 1;
    const bool claims = face.spare == "spared" || face.spare == "too_far";
    if (named && face.score)
      stretch.samples.push_back({number, claims ? face.person : "", face.spare == "spared"});
  }
  close();
  stretches_ = std::move(going_on);
}

void Verdicts::close() {
  for (const auto& [id, stretch] : std::exchange(stretches_, {})) grant_passes(tracks_[id], stretch);
}

/// A pass runs from one sample that shows its holder to another, and a third of those it spans are sure.
void Verdicts::grant_passes(Track& track, const Stretch& stretch) const {
  const std::vector<Sample>& samples = stretch.samples;
  for (std::size_t first = 0; first < samples.size(); ++first) {
    const std::string& name = samples[first].claim;
    if (name.empty()) continue;
    std::size_t last = first;
    std::size_t sure = 0;
    for (std::size_t i = first; i < samples.size() && i <= last + most_misses + 1; ++i) {
      if (samples[i].claim.empty()) continue;
      if (samples[i].claim != name) break;
      last = i;
      sure += samples[i].sure ? 1 : 0;
    }
    if (3 * sure >= last - first + 1)
      track.passes.push_back({first == 0 ? stretch.first : samples[first].frame,
                              last + 1 == samples.size() ? stretch.last : samples[last].frame, name});
    first = last;
  }
}

void Verdicts::judge(FaceRecord& face, int frame, const Track& track, std::set<std::string>& spared) const {
  const bool was_given_a_name = !face.person.empty() && !face.distance;
  for (const auto& [name, votes] : track.votes) {
    if (was_given_a_name || 2 * votes.first <= track.samples) continue;
    face.person = name;
    face.distance = votes.second / static_cast<float>(votes.first);
  }
  const auto holds = [&](const Pass& pass) {
    return pass.first <= frame && frame <= pass.last && pass.name == face.person;
  };
  if (std::any_of(track.passes.begin(), track.passes.end(), holds)) {
    face.spare = spared.insert(face.person).second ? "spared" : "another_is_nearer";
  } else if (track.resembles_spared) {
    face.spare = "unproven";
  }
}

void Verdicts::apply(Record& frame) const {
  frame.surveyed = true;
  if (frame.failed() || !frame.faces) return;
  const int number = frame.frame.value();
  std::set<std::string> spared;
  std::vector<FaceRecord> kept;
  for (FaceRecord& face : *frame.faces) {
    face.spare.clear();  // What an earlier run decided gives nobody a pass.
    const auto track = face.track ? tracks_.find(*face.track) : tracks_.end();
    if (track != tracks_.end()) judge(face, number, track->second, spared);
    const bool is_wanted = settings_->best == 0 || track == tracks_.end() ||
                           std::any_of(track->second.best.begin(), track->second.best.end(),
                                       [&](const auto& best) { return best.second == number; });
    is_wanted ? kept.push_back(std::move(face))
              : frame.dropped.push_back({.id = face.id, .reason = "not_best", .box = face.box});
  }
  frame.faces = std::move(kept);
}

}  // namespace facemill::pipeline
