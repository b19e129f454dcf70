#include "vision/tracking/tracker.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "core/boxes.h"

namespace facemill::tracking {
namespace {

constexpr float recognised = 0.6F;  // A likeness.
/// The score that a large box needs once, unless it is found again and again. Smaller ones need less.
constexpr float convincing_score = 0.7F;
constexpr float large_share = 0.05F;
/// A large box also needs this score once, or this mean over its frames, where not being found counts as 0.
constexpr float certain_score = 0.85F;
constexpr float steady_score = 0.45F;
constexpr float least_in_sight = 0.15F;
/// How many guessed frames stay at either end of a track.
constexpr int guessed_margin = 3;

void move(face::Face& face, Point by) {
  face.box.x += by.x;
  face.box.y += by.y;
  for (Point& point : face.keypoints) point = point + by;
}

}  // namespace

Tracker::Tracker(double rate) : patience_(static_cast<int>(std::clamp(rate, 0., 60.))) {}

std::optional<Tracker::Place> Tracker::followed(const Place& place, const Pyramid& from, const Pyramid& to,
                                                Point camera, Point own_motion) {
  const std::array guesses{camera + own_motion, camera, Point{}};
  // A guessed box may lie on whatever hides the face, and must not leave with that.
  const Pyramid::Match match = from.follow(place.face.box, to, guesses);
  const bool strays = length(match.shift - guesses[0]) > 0.15F * longer_side(place.face.box);
  const bool believed = match.likeness >= (strays ? 0.85F : recognised) && !(strays && !place.face.score);
  Place next{.face = place.face, .guessed = !believed};
  next.face.score.reset();
  move(next.face, believed ? match.shift : guesses[0]);
  if (common_area(next.face.box, frame_of(to.frame())) < least_in_sight * next.face.box.area()) return {};
  return next;
}

void Tracker::add(std::shared_ptr<const Pyramid> picture, std::optional<Point> camera,
                  const Findings& findings) {
  size_ = picture->frame();
  while (!camera && !live_.empty()) end_track(live_.begin()->first);
  moments_.push_back({std::move(picture), camera});
  if (std::ssize(moments_) > patience_ + 2) moments_[moments_.size() - patience_ - 3].picture.reset();
  predict();

  std::set<int> found;
  const std::vector<face::Face> fresh = continue_tracks(findings.sure, true, found);
  continue_tracks(findings.weak, false, found);
  for (const face::Face& face : fresh) start_track(face);

  std::vector<int> lost;
  for (const auto& [id, track] : live_) {
    if (track.unseen > patience_) lost.push_back(id);
  }
  for (const int id : lost) end_track(id);
}

void Tracker::predict() {
  if (live_.empty()) return;
  Moment& now = moments_.back();
  const Moment& before = moments_[moments_.size() - 2];
  const Point camera = now.camera.value();
  std::vector<int> gone;
  for (auto& [id, track] : live_) {
    const Place& last = before.places.at(id);
    const std::optional<Place> next = followed(last, *before.picture, *now.picture, camera, track.own_motion);
    if (!next) {
      gone.push_back(id);
      continue;
    }
    const Point own = next->face.box.centre() - last.face.box.centre() - camera;
    track = {(track.own_motion + own) * 0.45F, track.unseen + 1, next->guessed ? track.guessed + 1 : 0};
    now.places[id] = *next;
  }
  for (const int id : gone) live_.erase(id);
}

std::vector<face::Face> Tracker::continue_tracks(const std::vector<face::Face>& faces, bool sure,
                                                 std::set<int>& found) {
  const float least_overlap = sure ? 0.25F : 0.4F;
  const std::map<int, Place>& places = moments_.back().places;
  std::vector<std::tuple<float, int, std::size_t>> pairs;
  for (const auto& [id, place] : places) {
    for (std::size_t i = 0; i < faces.size(); ++i) {
      if (const float overlap = overlap_of(place.face.box, faces[i].box); overlap >= least_overlap)
        pairs.emplace_back(-overlap, id, i);
    }
  }
  std::sort(pairs.begin(), pairs.end());
  std::set<std::size_t> taken;
  for (const auto& [overlap, id, i] : pairs) {
    if (found.contains(id) || !taken.insert(i).second) continue;
    found.insert(id);
    close_gap(id, {faces[i], sure});
  }
  std::vector<face::Face> left;
  for (std::size_t i = 0; i < faces.size(); ++i) {
    if (!taken.contains(i)) left.push_back(faces[i]);
  }
  return left;
}

/// What following has drifted by is spread over the frames since the face was last found.
void Tracker::close_gap(int id, const Place& found) {
  const face::Face& face = found.face;
  Track& track = live_.at(id);
  const Box expected = moments_.back().places.at(id).face.box;
  for (int back = 1; back < track.unseen; ++back) {
    Place& place = moments_[moments_.size() - 1 - back].places.at(id);
    const float share = 1 - static_cast<float>(back) / static_cast<float>(track.unseen);
    move(place.face, (face.box.centre() - expected.centre()) * share);
    const Point growth = Point{face.box.width - expected.width, face.box.height - expected.height} * share;
    Box& box = place.face.box;
    box = {box.x - growth.x / 2, box.y - growth.y / 2, box.width + growth.x, box.height + growth.y};
  }
  moments_.back().places[id] = found;
  track.unseen = track.guessed = 0;
}

void Tracker::start_track(const face::Face& face) {
  const int id = next_id_++;
  live_[id] = {};
  moments_.back().places[id] = {face, true};
  reach_back(id);
}

void Tracker::reach_back(int id) {
  std::size_t at = moments_.size() - 1;
  int guessed = 0;
  Point own_motion;
  for (int steps = 0; steps < patience_ && at > 0 && moments_[at].camera; ++steps, --at) {
    const Point camera = moments_[at].camera.value() * -1;
    const Place& later = moments_[at].places.at(id);
    Moment& moment = moments_[at - 1];
    const std::optional<Place> place =
        followed(later, *moments_[at].picture, *moment.picture, camera, own_motion);
    if (!place) return;
    const auto has_it = [&](const auto& other) {
      return overlap_of(other.second.face.box, place->face.box) > 0.6F;
    };
    if (std::any_of(moment.places.begin(), moment.places.end(), has_it)) return;
    guessed = place->guessed ? guessed + 1 : 0;
    if (guessed > guessed_margin) return;
    own_motion = (own_motion + place->face.box.centre() - later.face.box.centre() - camera) * 0.45F;
    moment.places[id] = *place;
  }
}

void Tracker::end_track(int id) {
  for (int back = 0; back < live_.at(id).guessed - guessed_margin; ++back)
    moments_[moments_.size() - 1 - back].places.erase(id);
  live_.erase(id);
}

/// A small false box does little harm, and a large one spoils a shot. A true face of that size is found in
/// most frames, or at least once beyond doubt.
bool Tracker::is_believable(int id) const {
  int frames = doubted_.contains(id) ? doubted_.at(id) : 0;
  int found = 0;
  float best = 0;
  float sum = 0;
  for (const Moment& moment : moments_) {
    const auto place = moment.places.find(id);
    if (place == moment.places.end()) break;
    ++frames;
    found += place->second.sure ? 1 : 0;
    best = std::max(best, place->second.face.score.value_or(0));
    sum += place->second.face.score.value_or(0);
  }
  if (best >= certain_score || 4 * found >= 3 * frames) return true;
  const float size =
      moments_.front().places.at(id).face.box.area() / static_cast<float>(size_.area()) / large_share;
  const bool is_steady = sum / static_cast<float>(frames) >= steady_score * std::min(1.F, 2 * size - 1);
  return is_steady && (found >= 4 || best >= convincing_score * std::min(1.F, std::sqrt(size)));
}

std::optional<TrackedFrame> Tracker::take(bool last) {
  while (last && !live_.empty()) end_track(live_.begin()->first);
  if (std::ssize(moments_) <= (last ? 0 : 2 * patience_ + 2)) return {};
  TrackedFrame frame;
  std::map<int, int> numbers;
  std::map<int, int> doubted;
  for (auto& [id, place] : moments_.front().places) {
    if (!numbers_.contains(id) && !is_believable(id)) {
      doubted[id] = std::min(doubted_[id] + 1, patience_);
      continue;
    }
    numbers[id] = numbers_.contains(id) ? numbers_[id] : next_number_++;
    frame.push_back({numbers[id], std::move(place.face)});
  }
  numbers_ = std::move(numbers);
  doubted_ = std::move(doubted);
  moments_.pop_front();
  return frame;
}

}  // namespace facemill::tracking
