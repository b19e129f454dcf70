#include "vision/tracking/tracker.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <tuple>

#include "core/boxes.h"
#include "vision/tracking/heads.h"
#include "vision/tracking/schedule.h"

namespace facemill::tracking {
namespace {

/// The overlap with a track's box that a hit needs to continue it, and that a weak or doubtful one does.
constexpr float least_overlap = 0.2F, least_weak_overlap = 0.4F;
/// Where tracks and hits compete, these weigh a track's reach, a hit's score and their likeness against
/// overlap.
constexpr float reach_weight = 0.3F, score_weight = 0.5F, likeness_weight = 0.5F;
/// Another face's track that overlaps a hit by this much may be its owner.
constexpr float rival_overlap = 0.3F;
/// In seconds. Following alone vouches for a face from one thorough search to the next.
constexpr double longest_vouching = 1.5 * search_interval;
/// In seconds: how long a track without evidence waits for another hit.
constexpr double least_patience = 0.7;
/// In seconds of clear view: how long a box is given that no longer looks like its face.
constexpr double longest_unconfirmed = 0.3;
/// A hit that its track does not bear out, though the frames beside it show the same, is given from this
/// score.
constexpr float lone_score = 0.5F;
/// The share of a followed box that another face may hide before it drags the box along.
constexpr float crossed_share = 0.2F;

bool is_crossed(const Place& place, const std::map<int, Place>& places) {
  return !place.is_found() && std::ranges::any_of(places, [&box = place.face.box](const auto& other) {
    return other.second.is_found() && common_area(box, other.second.face.box) > crossed_share * box.area();
  });
}

}  // namespace

void Tracker::add(Frame frame, const Findings& findings) {
  score_power_ = std::log(sure_score) / std::log(std::clamp(findings.threshold, 0.01F, 0.99F));
  merges_ |= findings.is_thorough;
  moments_.push_back({std::move(frame), findings.is_thorough});
  if (moments_.size() > 1 && moments_.back().camera) follow_tracks();
  for (const Hit& hit : continue_tracks(hits_of(findings))) {
    hit.sight == Place::Sight::kept ? start_track(hit) : moments_.back().unclaimed.push_back(*hit.face);
  }
  for (const auto& [id, place] : moments_.back().places) {
    if (findings.is_thorough && !place.is_found()) tracks_.at(id).evidence.miss(place.clarity);
  }
}

std::vector<Tracker::Hit> Tracker::hits_of(const Findings& findings) const {
  const Moment& now = moments_.back();
  const double frame_time =
      moments_.size() > 1 ? now.time - moments_[moments_.size() - 2].time : search_interval;
  std::vector<Hit> hits;
  const auto add = [&](const face::Face& face, Place::Sight sight) {
    const auto has_its_head = [&](const face::Face& other) {
      return other.score > face.score && is_on_head(face.box, other.box);
    };
    hits.push_back({&face,
                    sight,
                    {.time = now.time,
                     .frame_time = frame_time,
                     .is_thorough = now.is_thorough,
                     .score = std::pow(face.score.value(), score_power_),
                     .box = face.box,
                     .frame = now.picture->frame(),
                     .is_on_head = std::ranges::any_of(findings.kept, has_its_head)}});
  };
  for (const face::Face& face : findings.kept) add(face, Place::Sight::kept);
  for (const face::Face& face : findings.weak) add(face, Place::Sight::weak);
  return hits;
}

void Tracker::follow_tracks() {
  Moment& now = moments_.back();
  Moment& before = moments_[moments_.size() - 2];
  for (auto& [id, place] : before.places) {
    Track& track = tracks_.at(id);
    const double patience = std::min(least_patience + track.evidence.reach_at(now.time), longest_reach);
    if (!place.is_found() && now.time - track.hit_at > patience) continue;
    if (std::optional<Place> next =
            track.follower.follow(place, before, now, is_crossed(place, before.places)))
      now.places[id] = std::move(*next);
    track.persists |= place.is_found() && place.persists;
  }
}

std::vector<Tracker::Hit> Tracker::continue_tracks(std::vector<Hit> hits) {
  const Moment& now = moments_.back();
  std::vector<std::tuple<float, int, std::size_t>> pairs;
  for (std::size_t i = 0; i < hits.size(); ++i) {
    const Hit& hit = hits[i];
    const Appearance appearance(*now.picture, hit.face->box);
    const bool is_doubtful = hit.sight == Place::Sight::weak || hit.facts.is_on_head;
    for (const auto& [id, place] : now.places) {
      const float overlap = overlap_of(place.face.box, hit.face->box);
      if (overlap < (is_doubtful ? least_weak_overlap : least_overlap)) continue;
      const Track& track = tracks_.at(id);
      const float merit = overlap + reach_weight * static_cast<float>(track.evidence.reach_at(now.time)) +
                          score_weight * hit.facts.score +
                          likeness_weight * track.follower.as_found().likeness(appearance);
      pairs.emplace_back(-merit, id, i);
    }
  }
  std::ranges::sort(pairs);
  for (const auto& [merit, id, i] : pairs) {
    if (hits[i].face == nullptr || now.places.at(id).is_found()) continue;
    continue_track(id, hits[i]);
    hits[i].face = nullptr;
  }
  std::erase_if(hits, [](const Hit& hit) { return hit.face == nullptr; });
  return hits;
}

/// What following has drifted by is spread over the frames since the face was last found.
void Tracker::continue_track(int id, const Hit& hit) {
  check_person(id, hit);
  Track& track = tracks_.at(id);
  Moment& now = moments_.back();
  Place& found = now.places.at(id);
  const Box& box = hit.face->box;
  const Point drift = box.centre() - found.face.box.centre();
  const Point growth{box.width - found.face.box.width, box.height - found.face.box.height};
  double from_hit = 0;
  for (std::size_t at = moments_.size() - 1; at > 0 && moments_[at - 1].time > track.hit_at; --at) {
    Moment& moment = moments_[at - 1];
    Place& place = moment.places.at(id);
    const auto share = static_cast<float>((moment.time - track.hit_at) / (now.time - track.hit_at));
    move(place.face, drift * share);
    Box& own = place.face.box;
    own = {own.x - growth.x * share / 2, own.y - growth.y * share / 2, own.width + growth.x * share,
           own.height + growth.y * share};
    from_hit += (moments_[at].time - moment.time) * place.clarity;
    place.from_hit = std::min(place.from_hit, from_hit);
    place.from_recognised = 0;
  }
  found = {.face = *hit.face, .sight = hit.sight, .person = found.person, .persists = found.persists};
  track.hit_at = now.time;
  track.was_sure |= hit.facts.score >= sure_score;
  track.evidence.add(hit.facts);
}

/// A track's evidence and its boxes go on where someone else takes the face's place, so that nobody shows in
/// between. Only the person changes, and with it the number.
void Tracker::check_person(int id, const Hit& hit) {
  Track& track = tracks_.at(id);
  Follower& follower = track.follower;
  const Moment& now = moments_.back();
  const Appearance appearance(*now.picture, hit.face->box);
  const bool has_rival = std::ranges::any_of(now.places, [&](const auto& other) {
    return other.first != id && overlap_of(other.second.face.box, hit.face->box) > rival_overlap &&
           tracks_.at(other.first).evidence.has_sure_hit_near(now.time);
  });
  const double gap = now.time - track.seen_at;
  const bool is_recent = gap <= longest_vouching;
  const bool is_vouched_for = is_recent && !has_rival && !follower.is_broken();
  const bool is_distinct = track.was_sure || follower.was_steady();
  const float needed = follower.is_broken() && gap < search_interval ? same_likeness : aged_likeness;
  if (!is_vouched_for && is_distinct && follower.as_found().likeness(appearance) < needed &&
      follower.as_found().likeness(follower.latest()) < needed) {
    // One doubtful hit may only be out of line.
    if (hit.facts.score < sure_score && gap <= longest_reach / 2) return;
    const int person = next_id_++;
    for (Moment& moment : moments_ | std::views::reverse) {
      if (moment.time <= track.seen_at) break;
      Place& place = moment.places.at(id);
      if (place.sight == Place::Sight::recognised) break;
      place.person = person;
    }
  } else if (has_rival && is_recent) {
    return;  // The appearance from before the two met is the one to compare with.
  }
  follower.found(appearance);
  track.seen_at = now.time;
}

void Tracker::start_track(const Hit& hit) {
  const int id = next_id_++;
  Moment& now = moments_.back();
  Track track{.follower = Follower(Appearance(*now.picture, hit.face->box)),
              .hit_at = now.time,
              .seen_at = now.time,
              .was_sure = hit.facts.score >= sure_score};
  track.evidence.add(hit.facts);
  tracks_.emplace(id, std::move(track));
  now.places[id] = {.face = *hit.face, .person = id};
  reach_back(id);
}

void Tracker::reach_back(int id) {
  Track& track = tracks_.at(id);
  Follower follower = track.follower;
  for (std::size_t at = moments_.size() - 1; at > 0 && moments_[at].camera; --at) {
    Moment& earlier = moments_[at - 1];
    Place& later = moments_[at].places.at(id);
    std::optional<Place> place =
        follower.follow(later, moments_[at], earlier, is_crossed(later, moments_[at].places));
    if (!place || track.hit_at - earlier.time > longest_reach) break;
    const auto weak = std::ranges::find_if(earlier.unclaimed, [&](const face::Face& face) {
      return overlap_of(face.box, place->face.box) >= least_weak_overlap;
    });
    if (weak != earlier.unclaimed.end()) {
      place = {
          .face = std::move(*weak), .sight = Place::Sight::weak, .person = id, .persists = place->persists};
      earlier.unclaimed.erase(weak);
      follower.found(Appearance(*earlier.picture, place->face.box));
    }
    if (place->from_recognised > longest_unconfirmed) break;
    if (earlier.is_thorough) track.evidence.miss(place->clarity);
    earlier.places[id] = std::move(*place);
  }
  track.persists = moments_.back().places.at(id).persists;
}

bool Tracker::is_given(const Track& track, const Place& place) const {
  const Evidence& evidence = track.evidence;
  // One hit that shows in no other frame, as in a time-lapse, leads nowhere.
  const double reach =
      evidence.has_one_hit() && !track.persists ? 0 : evidence.reach_at(moments_.front().time);
  if (reach > 0) return place.from_hit <= reach && place.from_recognised <= longest_unconfirmed;
  if (place.sight == Place::Sight::weak) return evidence.has_sure_hit_near(moments_.front().time);
  if (place.sight != Place::Sight::kept) return false;
  const float needed = std::max(lone_score, floor_of(place.face.box, moments_.front().picture->frame()));
  return !place.persists || std::pow(place.face.score.value(), score_power_) >= needed;
}

int Tracker::number_of(int person) {
  const auto [entry, is_new] = numbers_.try_emplace(person, Number{next_number_});
  if (is_new) ++next_number_;
  entry->second.given_at = moments_.front().time;
  return entry->second.number;
}

std::optional<TrackedFrame> Tracker::take(bool last) {
  if (moments_.empty()) return {};
  const Moment& oldest = moments_.front();
  if (!last && (moments_.size() < 3 || moments_.back().time - oldest.time < longest_reach)) return {};

  std::vector<Candidate> candidates;
  for (const auto& [id, place] : oldest.places) {
    const Track& track = tracks_.at(id);
    const bool is_sure = std::pow(place.face.score.value_or(0), score_power_) >= sure_score;
    if (is_given(track, place))
      candidates.push_back(
          {place, track.evidence.reach_at(oldest.time), track.evidence.stands_alone(), is_sure});
  }
  TrackedFrame frame;
  for (Place& place : one_for_each_head(std::move(candidates), merges_))
    frame.push_back({number_of(place.person), std::move(place.face)});

  std::erase_if(numbers_, [&](const auto& it) { return oldest.time - it.second.given_at >= longest_reach; });
  for (const auto& [id, place] : oldest.places) {
    if (moments_.size() == 1 || !moments_[1].places.contains(id)) tracks_.erase(id);
  }
  moments_.pop_front();
  return frame;
}

}  // namespace facemill::tracking
