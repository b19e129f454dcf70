#include "face/merge.h"

#include <algorithm>

namespace facemill::face {
namespace {

constexpr float same_face_overlap = 0.35F;
constexpr float support_overlap = 0.5F;
/// A face that scores about the same either way up is most likely upright.
constexpr float upright_bonus = 0.03F;

/// One face's best sighting, and the weighted sum of those that agree with it. Weights fall to zero at the
/// limits of agreement, so a small change in the network's numbers cannot make the box jump.
class Cluster {
 public:
  explicit Cluster(const Sighting& best) : best_(best) { absorb(best); }

  /// Whether the sighting is of this face.
  bool absorb(const Sighting& other) {
    const float common = common_area(best_.box, other.box);
    if (common <= 0) return false;
    const float overlap = common / (best_.box.area() + other.box.area() - common);
    if (other.turns == best_.turns && overlap > support_overlap) {
      add(other, (overlap - support_overlap) * std::max(0.F, other.score - best_.score + support_margin));
    }
    // Part of a face can pass for a face; but a far smaller box is someone else, further back.
    const float smaller = std::min(best_.box.area(), other.box.area());
    return overlap > same_face_overlap || (common > 0.8F * smaller && overlap > 0.1F);
  }

  Face face() const {
    const Point corner = corner_ * (1 / weight_);
    Face face{.box = {corner.x, corner.y, size_.x / weight_, size_.y / weight_}, .score = best_.score};
    face.keypoints.reserve(points_.size());
    for (const Point& point : points_) face.keypoints.push_back(point * (1 / weight_));
    return face;
  }

 private:
  void add(const Sighting& other, float weight) {
    weight_ += weight;
    corner_ = corner_ + Point{other.box.x, other.box.y} * weight;
    size_ = size_ + Point{other.box.width, other.box.height} * weight;
    for (std::size_t k = 0; k < points_.size(); ++k) points_[k] = points_[k] + other.points[k] * weight;
  }

  Sighting best_;
  float weight_ = 0;
  Point corner_;
  Point size_;
  FivePoints points_{};
};

float rank(const Sighting& sighting) { return sighting.score + (sighting.turns == 0 ? upright_bonus : 0.F); }

}  // namespace

std::vector<Face> merge(std::vector<Sighting> sightings) {
  std::stable_sort(sightings.begin(), sightings.end(),
                   [](const Sighting& a, const Sighting& b) { return rank(a) > rank(b); });
  std::vector<Cluster> clusters;
  for (const Sighting& sighting : sightings) {
    const bool known =
        std::any_of(clusters.begin(), clusters.end(), [&](Cluster& c) { return c.absorb(sighting); });
    if (!known && !sighting.weak) clusters.emplace_back(sighting);
    if (clusters.size() == max_merged_faces) break;
  }

  std::vector<Face> faces;
  faces.reserve(clusters.size());
  for (const Cluster& cluster : clusters) faces.push_back(cluster.face());
  std::stable_sort(faces.begin(), faces.end(),
                   [](const Face& a, const Face& b) { return a.box.area() > b.box.area(); });
  for (std::size_t i = 0; i < faces.size(); ++i) faces[i].id = static_cast<int>(i);
  return faces;
}

}  // namespace facemill::face
