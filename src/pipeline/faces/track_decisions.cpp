#include "pipeline/faces/track_decisions.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "core/boxes.h"
#include "vision/face/filters.h"
#include "vision/face/same_face.h"

namespace facemill::pipeline {
namespace {

/// After more seconds than this without a detection, a track may come back on somebody else.
constexpr double longest_unseen = 0.2;
/// A person stays recognised through so many samples in a row that miss them, as when a head turns.
constexpr std::size_t most_misses = 2;

/// In a pipe, that is the last ten seconds.
constexpr std::size_t remembered_samples = 50;

bool is_crossed(const FaceRecord& face, const std::vector<FaceRecord>& faces) {
  return std::any_of(faces.begin(), faces.end(), [&](const FaceRecord& other) {
    // Two faces cannot change places unless they are of about one size.
    const auto [smaller, larger] = std::minmax({face.box.area(), other.box.area()});
    return &other != &face && smaller > larger / 4 &&
           common_area(face.box, other.box) > face::crossing_share * smaller;
  });
}

/// The detector's score falls where something covers a face, which its quality does not see. A face that
/// should give no crop has no merit.
std::optional<float> merit_of(const FaceRecord& face, const face::Filters& filters) {
  if (!face.score || face::objection_to(filters, face)) return {};
  return *face.score * face.quality.value_or(std::min(longer_side(face.box) / 512, 1.F));
}

}  // namespace

void TrackDecisions::note(const Record& frame, bool is_sample) {
  if (frame.failed() || !frame.faces) return close();
  for (const FaceRecord& face : *frame.faces) {
    if (!face.track) continue;
    Track& track = tracks_[*face.track];
    track.span.add(frame.time.value_or(0));
    track.last_frame = frame.frame.value();
    if (is_sample && face.score) ++track.samples;
    if (is_sample && face.score && face.distance) {
      auto& [count, distances] = track.votes[face.person];
      ++count;
      distances += *face.distance;
    }
    track.resembles_spared |= is_sample && face.spare != Spare::none;
    if (const std::optional<float> merit = best_ != 0 ? merit_of(face, filters_) : std::nullopt)
      track.best.emplace(*merit, frame.frame.value());
    if (std::ssize(track.best) > best_) track.best.erase(track.best.begin());
  }
  follow_stretches(frame, is_sample);
}

void TrackDecisions::follow_stretches(const Record& frame, bool is_sample) {
  const int number = frame.frame.value();
  std::map<int, Stretch> going_on;
  for (const FaceRecord& face : frame.faces.value()) {
    if (!face.track || is_crossed(face, *frame.faces)) continue;
    const auto earlier = stretches_.find(*face.track);
    const bool follows = earlier != stretches_.end() &&
                         overlap_of(earlier->second.box, face.box) > face::following_overlap &&
                         earlier->second.unseen <= longest_unseen * rate_;
    Stretch& stretch = going_on[*face.track] =
        follows ? std::move(stretches_.extract(earlier).mapped()) : Stretch{number};
    stretch.last = number;
    stretch.box = face.box;
    stretch.unseen = face.score ? 0 : stretch.unseen + 1;
    const bool claims = face.spare == Spare::spared || face.spare == Spare::too_far;
    if (is_sample && face.score)
      stretch.samples.push_back({number, claims ? face.person : "", face.spare == Spare::spared});
  }
  close();
  stretches_ = std::move(going_on);
}

void TrackDecisions::close() {
  for (const auto& [id, stretch] : std::exchange(stretches_, {}))
    recognise(tracks_[id].recognitions, stretch, true);
}

/// A person is recognised from one sample that shows them to another, if a third of those samples are sure.
void TrackDecisions::recognise(std::vector<Recognition>& recognitions, const Stretch& stretch,
                               bool has_ended) {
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
      recognitions.push_back({first == 0 ? stretch.first : samples[first].frame,
                              has_ended && last + 1 == samples.size() ? stretch.last : samples[last].frame,
                              name});
    first = last;
  }
}

void TrackDecisions::name_and_spare(FaceRecord& face, int frame, const Track& track,
                                    std::set<std::string>& spared) const {
  const bool was_given_a_name = !face.person.empty() && !face.distance;
  for (const auto& [name, votes] : track.votes) {
    if (was_given_a_name || !face.may_be(name) || 2 * votes.count <= track.samples) continue;
    face.person = name;
    face.distance = votes.distances / static_cast<float>(votes.count);
  }
  const auto holds = [&](const Recognition& known) {
    return known.first <= frame && frame <= known.last && known.name == face.person;
  };
  std::vector<Recognition> so_far;
  if (const auto open = stretches_.find(face.track.value()); open != stretches_.end())
    recognise(so_far, open->second, false);
  if (std::ranges::any_of(track.recognitions, holds) || std::ranges::any_of(so_far, holds)) {
    face.spare = spared.insert(face.person).second ? Spare::spared : Spare::another_is_nearer;
  } else if (track.resembles_spared) {
    face.spare = Spare::unproven;
  }
}

void TrackDecisions::forget_before(int frame) {
  // A track may come back within a second, and should keep its name then.
  const double gone = frame - 2 * rate_;
  std::erase_if(tracks_, [&](const auto& entry) { return entry.second.last_frame < gone; });
  for (auto& [id, track] : tracks_)
    std::erase_if(track.recognitions, [&](const Recognition& known) { return known.last < frame; });
  for (auto& [id, stretch] : stretches_) {
    if (stretch.samples.size() <= remembered_samples) continue;
    stretch.samples.erase(stretch.samples.begin());
    stretch.first = stretch.samples.front().frame;
  }
}

void TrackDecisions::apply(Record& frame) const {
  if (frame.failed() || !frame.faces) return;
  const int number = frame.frame.value();
  std::set<std::string> spared;
  std::vector<FaceRecord> kept;
  for (FaceRecord& face : *frame.faces) {
    face.spare = Spare::none;  // What an earlier run decided leaves nobody visible.
    const auto track = face.track ? tracks_.find(*face.track) : tracks_.end();
    if (track != tracks_.end()) name_and_spare(face, number, track->second, spared);
    const bool is_wanted = best_ == 0 || track == tracks_.end() ||
                           std::any_of(track->second.best.begin(), track->second.best.end(),
                                       [&](const auto& best) { return best.second == number; });
    const bool is_short = track != tracks_.end() && track->second.span.is_shorter_than(min_length_, rate_);
    is_wanted && !is_short
        ? kept.push_back(std::move(face))
        : frame.dropped.push_back(
              {.id = face.id, .reason = is_short ? "too_short" : "not_best", .box = face.box});
  }
  frame.faces = std::move(kept);
}

}  // namespace facemill::pipeline
