#include "collection/review/timeline.h"

#include "core/boxes.h"
#include "core/text.h"
#include "pipeline/records/redaction.h"

namespace facemill::review {
namespace {

/// A face below this score may be none, or may be badly placed.
constexpr float weak_score = 0.6F;
/// In seconds. A track that no detector has confirmed for so long may have slid off its face. Thorough
/// searches lie a fifth of a second apart, so a shorter time would doubt every small face.
constexpr double long_unconfirmed = 0.5;
/// One look shows what goes wrong with a track for about so long.
constexpr double between_weak_moments = 2;

struct Track {
  struct Span {
    std::size_t first = 0;
    std::size_t last = 0;
    bool is_visible = false;
  };

  std::vector<Span> spans;
  std::string person;
  std::size_t best_frame = 0;  ///< The one that shows its face best.
  Sighting best;
  double confirmed_at = 0;
  double doubted_at = -between_weak_moments;
};

class Survey {
 public:
  explicit Survey(std::span<const Moment> moments) : moments_(moments) {
    for (std::size_t frame = 0; frame < moments.size(); ++frame) {
      if (moments[frame].has_failed) doubt(frame, -1, "The frame has failed");
      for (const Sighting& face : moments[frame].faces) {
        if (face.track) add(frame, face, tracks_[*face.track]);
      }
    }
    // A face that is bare shows just outside its track.
    for (const auto& [number, track] : tracks_) {
      if (const std::size_t first = track.spans.front().first; first > 0)
        doubt(first - 1, number, "Begins in the next frame");
      if (const std::size_t last = track.spans.back().last; last + 1 < moments.size())
        doubt(last + 1, number, "Ended in the frame before");
    }
  }

  Json tracks() const {
    Json all = Json::array();
    for (const auto& [number, track] : tracks_) {
      Json spans = Json::array();
      for (const auto& [first, last, is_visible] : track.spans) spans.push_back({first, last, is_visible});
      all.push_back({{"track", number},
                     {"person", as_utf8(track.person)},
                     {"spans", std::move(spans)},
                     {"frame", track.best_frame},
                     {"face", track.best.place}});
    }
    return all;
  }

  Json doubts() const {
    Json all = Json::array();
    for (const auto& [frame, doubt] : doubts_)
      all.push_back({{"frame", frame}, {"track", doubt.first}, {"why", doubt.second}});
    return all;
  }

 private:
  void doubt(std::size_t frame, int track, std::string_view why) {
    doubts_.emplace(frame, std::pair(track, why));
  }

  void add(std::size_t frame, const Sighting& face, Track& track) {
    const int number = face.track.value();
    const double time = moments_[frame].time;
    const bool is_new = track.spans.empty();
    const bool follows_gap = !is_new && track.spans.back().last + 1 < frame;
    const bool flips = !is_new && track.spans.back().is_visible != face.is_visible;
    if (follows_gap) doubt(track.spans.back().last + 1, number, "Has a gap");
    if (flips) doubt(frame, number, face.is_visible ? "Becomes visible" : "Becomes hidden");
    if (is_new || follows_gap || flips) track.spans.push_back({frame, frame, face.is_visible});
    track.spans.back().last = frame;
    if (track.person.empty()) track.person = face.person;

    const auto merit = [](const Sighting& it) { return it.side * std::pow(it.score.value_or(0), 4.F); };
    if (is_new || merit(face) > merit(track.best))
      std::tie(track.best_frame, track.best) = std::tie(frame, face);

    // A track that somebody drew has no scores at all.
    if (is_new || face.score || !track.best.score) track.confirmed_at = time;
    const bool is_weak = face.score.value_or(1) < weak_score;
    if ((is_weak || time - track.confirmed_at > long_unconfirmed) &&
        time - track.doubted_at >= between_weak_moments) {
      doubt(frame, number, is_weak ? "Has a weak score" : "Has not been detected for a while");
      track.doubted_at = time;
    }
  }

  std::span<const Moment> moments_;
  std::map<int, Track> tracks_;
  std::multimap<std::size_t, std::pair<int, std::string_view>> doubts_;
};

}  // namespace

Moment moment_of(const Record& record) {
  Moment moment{record.time.value_or(0), record.review, record.failed()};
  if (record.failed() || !record.faces) return moment;
  for (const FaceRecord& face : *record.faces) {
    moment.faces.push_back({face.place, record.frame ? face.track : std::nullopt, face.person, face.score,
                            longer_side(face.box), !is_hidden(face)});
  }
  return moment;
}

Json timeline_of(std::span<const Moment> moments) {
  std::vector<double> times;
  std::string approved;
  for (const Moment& moment : moments) {
    times.push_back(moment.time);
    approved += moment.review == ReviewState::approved ? '1' : '0';
  }
  const Survey survey(moments);
  return {{"times", times}, {"approved", approved}, {"tracks", survey.tracks()}, {"doubts", survey.doubts()}};
}

}  // namespace facemill::review
