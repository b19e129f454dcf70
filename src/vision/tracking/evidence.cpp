// The numbers were chosen by replaying the hits of real footage and of cameras moved over stills; see
// "Video" in docs/accuracy.md.
#include "vision/tracking/evidence.h"

#include <algorithm>
#include <cmath>

#include "core/boxes.h"
#include "core/ramp.h"
#include "vision/tracking/schedule.h"

namespace facemill::tracking {
namespace {

/// A score counts from a floor up. Ornaments and foliage pass for tiny faces, and hands and shrubs for huge
/// ones, so the floor rises towards both ends.
constexpr float usual_floor = 0.35F;
constexpr float tiny_floor = 0.65F;
constexpr float huge_floor = sure_score;
/// The floor of a hit on a better face's head, where it has to show that it is someone else.
constexpr float on_head_floor = 0.78F;
/// In pixels.
constexpr float tiny_side = 20, small_side = 36;
/// Shares of the frame.
constexpr float large_share = 0.015F, huge_share = 0.04F;

/// The seconds of reach that a second of perfect hits earns, and that a second of misses costs.
constexpr double hit_gain = 5, miss_cost = 0.25;
/// In seconds: evidence fades to 1/e in this time.
constexpr double memory = 2;
/// A track reaches half way to the next thorough search, or not at all: less would make it flicker.
constexpr double least_earned = 0.08, shortest_reach = 0.55 * search_interval;
constexpr double least_own_reach = 0.05;
constexpr double near_time = 0.13;

/// A face that is found in frame after frame needs no good score: its mean over so many seconds will do.
constexpr double steady_score = 0.45, steady_time = 0.2;
/// Less will do just after a thorough search has found it. A face that rushes by is smeared, and soon gone.
constexpr double confirmed_steady_score = 0.25;

/// Nor does one that most thorough searches find, of those that can see it: photos of its frames would cover
/// it.
constexpr double least_thorough_hits = 1.5, most_misses_a_hit = 0.6;
/// Ornaments are found as steadily as tiny faces, so for these it holds only so many seconds from a sure hit.
constexpr double tiny_time = 0.45;
/// In seconds: the reach of those two kinds.
constexpr double granted_reach = 0.35;

float hugeness_of(const Box& box, Size frame) {
  return ramp(box.area() / static_cast<float>(frame.area()), large_share, huge_share);
}

}  // namespace

float floor_of(const Box& box, Size frame) {
  return std::max(std::lerp(usual_floor, tiny_floor, ramp(longer_side(box), small_side, tiny_side)),
                  std::lerp(usual_floor, huge_floor, hugeness_of(box, frame)));
}

void Evidence::add(const Hit& hit) {
  const float floor = floor_of(hit.box, hit.frame);
  const float side = longer_side(hit.box);
  const double since = hits_++ > 0 ? hit.time - last_hit_ : 0;
  const double fading = std::exp(-since / memory);
  last_hit_ = hit.time;
  // A thorough search speaks for the frames until the next.
  const double gain =
      hit_gain * (hit.is_thorough ? search_interval : std::min(hit.frame_time, search_interval));
  // The cube lets one good hit outweigh many poor ones, which a ghost gathers for as long as it is in view.
  reach_ = reach_ * fading + std::pow(ramp(hit.score, floor, 1), 3) * gain;
  own_reach_ += std::pow(ramp(hit.score, hit.is_on_head ? on_head_floor : floor, 1), 2) * gain;
  recent_score_ = recent_score_ * std::exp(-since / steady_time) +
                  hit.score * -std::expm1(-std::min(hit.frame_time, steady_time / 2) / steady_time);
  const bool counts = hit.is_thorough && hugeness_of(hit.box, hit.frame) < 0.5F;
  if (counts) confirmed_at_ = hit.time;
  const bool is_confirmed = hit.time - confirmed_at_ <= search_interval;
  const bool is_steady =
      recent_score_ >= (is_confirmed ? confirmed_steady_score : steady_score) && side >= small_side;
  peak_reach_ = std::max({peak_reach_ * fading, reach_, is_steady ? granted_reach : 0});
  thorough_hits_ = thorough_hits_ * fading + (counts ? 1 : 0);
  tiny_hits_ = tiny_hits_ * fading + (counts && side < tiny_side ? 1 : 0);
  misses_ *= fading;

  if (hit.score >= sure_score) sure_times_.push_back(hit.time);
  while (sure_times_.size() > 1 && sure_times_[1] < hit.time - longest_reach) sure_times_.pop_front();
}

void Evidence::miss(double clarity) {
  misses_ += clarity;
  reach_ = std::max(0., reach_ - clarity * search_interval * miss_cost);
}

double Evidence::reach_at(double time) const {
  const double hits = thorough_hits_ - (has_sure_hit_within(tiny_time, time) ? 0 : tiny_hits_);
  const bool is_mostly_found = hits >= least_thorough_hits && misses_ <= most_misses_a_hit * hits;
  const double earned = std::max(peak_reach_, is_mostly_found ? granted_reach : 0);
  return earned < least_earned ? 0 : std::clamp(earned, shortest_reach, longest_reach);
}

bool Evidence::stands_alone() const { return own_reach_ >= least_own_reach; }

bool Evidence::has_sure_hit_near(double time) const { return has_sure_hit_within(near_time, time); }

bool Evidence::has_sure_hit_within(double seconds, double time) const {
  return std::ranges::any_of(sure_times_, [&](double hit) { return std::abs(hit - time) <= seconds; });
}

}  // namespace facemill::tracking
