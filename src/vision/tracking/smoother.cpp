#include "vision/tracking/smoother.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "core/boxes.h"

namespace facemill::tracking {
namespace {

constexpr std::array<float, 3> weights{1.7F, 1.2F, 0.6F};  // For each pair, against 1 for the frame itself.
// How far a place may shake, as a share of the face's size.
constexpr float box_shake = 0.08F;
constexpr float landmark_shake = 0.02F;

struct Pair {
  const face::Face* before;
  const face::Face* after;
};

template <class Get>
Point smoothed(const face::Face& face, std::span<const Pair> pairs, float shake, const Get& get) {
  const Point own = get(face);
  Point pull;
  float total = 1;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const Point offset = (get(*pairs[i].before) + get(*pairs[i].after)) * 0.5F - own;
    const float surprise = length(offset) / (shake * longer_side(face.box));
    const float weight = weights.at(i) * std::exp(-surprise * surprise);
    pull = pull + offset * weight;
    total += weight;
  }
  return own + pull * (1 / total);
}

/// A detector may see only part of a face for one frame, and the rest must not show for that.
face::Face whole(face::Face face, const Pair& around) {
  constexpr float least_share = 0.6F;
  const Box& a = around.before->box;
  const Box& b = around.after->box;
  if (face.box.area() < least_share * std::min(a.area(), b.area()))
    face.box = union_of(
        face.box, {(a.x + b.x) / 2, (a.y + b.y) / 2, (a.width + b.width) / 2, (a.height + b.height) / 2});
  return face;
}

face::Face smoothed(const face::Face& face, std::span<const Pair> pairs) {
  using face::Face;
  Face result = face;
  const Point centre = smoothed(face, pairs, box_shake, [](const Face& it) { return it.box.centre(); });
  const Point size = smoothed(face, pairs, 2 * box_shake, [](const Face& it) {
    return Point{it.box.width, it.box.height};
  });
  result.box = {centre.x - size.x / 2, centre.y - size.y / 2, size.x, size.y};
  for (std::size_t k = 0; k < face.keypoints.size(); ++k)
    result.keypoints[k] = smoothed(face, pairs, box_shake, [k](const Face& it) { return it.keypoints[k]; });
  for (std::size_t k = 0; k < face.landmarks.size(); ++k) {
    const Point point =
        smoothed(face, pairs, landmark_shake, [k](const Face& it) { return it.landmarks[k].point(); });
    result.landmarks[k].x = point.x;
    result.landmarks[k].y = point.y;
  }
  return result;
}

}  // namespace

const face::Face* Smoother::find(std::size_t frame, int track) const {
  for (const TrackedFace& face : frames_[frame]) {
    if (face.track == track) return &face.face;
  }
  return nullptr;
}

std::optional<TrackedFrame> Smoother::take(bool last) {
  if (next_ + (last ? 0 : weights.size()) >= frames_.size()) return {};
  TrackedFrame frame = frames_[next_];
  for (TrackedFace& tracked : frame) {
    const auto is_alike = [&](const face::Face* other) {
      return other != nullptr && other->keypoints.size() == tracked.face.keypoints.size() &&
             other->landmarks.size() == tracked.face.landmarks.size();
    };
    std::vector<Pair> pairs;
    for (std::size_t k = 1; k <= next_ && k <= weights.size() && next_ + k < frames_.size(); ++k) {
      const Pair pair{find(next_ - k, tracked.track), find(next_ + k, tracked.track)};
      if (!is_alike(pair.before) || !is_alike(pair.after)) break;
      pairs.push_back(pair);
    }
    if (!pairs.empty()) tracked.face = smoothed(whole(tracked.face, pairs.front()), pairs);
  }
  next_ < weights.size() ? void(++next_) : frames_.pop_front();
  return frame;
}

}  // namespace facemill::tracking
