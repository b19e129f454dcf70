#include "vision/detect/merge.h"

#include <algorithm>

#include "core/boxes.h"

namespace facemill::face {
namespace {

// A face is often found the wrong way up too, at times with the best score, but by fewer anchors. So the way
// up is settled by the score with these bonuses: for all of the agreement, and for being upright.
constexpr float agreement_bonus = 0.3F;
constexpr float upright_bonus = 0.03F;

/// A face's detections at one turn, the best first. They must outlive it.
class Estimate {
 public:
  explicit Estimate(const Detection& best) : detections_{&best} {}

  const Detection& best() const { return *detections_.front(); }
  void add(const Detection& other) { detections_.push_back(&other); }

  float agreement() const {
    float sum = 0;
    for (const Detection* other : detections_) sum += fit(best().box, *other) * other->score * other->score;
    return sum;
  }

  /// Averaging again round each average forgets which detection was best, which is often a near tie.
  Face face() const {
    constexpr int rounds = 5;
    Mean mean{best().box, best().points};
    for (int round = 0; round < rounds; ++round) mean = mean_around(mean);
    return {.box = mean.box, .score = best().score, .keypoints = {mean.points.begin(), mean.points.end()}};
  }

 private:
  struct Mean {
    Box box;
    FivePoints points{};
  };

  static float fit(const Box& box, const Detection& other) {
    return std::max(0.F, overlap_of(box, other.box) - placing_overlap);
  }

  /// Weights fall to zero at the limits of agreement, so a small change in the network's numbers cannot make
  /// the box jump.
  Mean mean_around(const Mean& centre) const {
    float total = 0;
    Point corner;
    Point size;
    FivePoints points{};
    for (const Detection* other : detections_) {
      const float weight =
          fit(centre.box, *other) * std::max(0.F, other->score - best().score + support_margin);
      total += weight;
      corner = corner + Point{other->box.x, other->box.y} * weight;
      size = size + Point{other->box.width, other->box.height} * weight;
      for (std::size_t k = 0; k < points.size(); ++k) points[k] = points[k] + other->points[k] * weight;
    }
    if (total <= 0) return centre;
    for (Point& point : points) point = point * (1 / total);
    return {{corner.x / total, corner.y / total, size.x / total, size.y / total}, points};
  }

  std::vector<const Detection*> detections_;
};

/// The detections of one face, which come best first.
class Cluster {
 public:
  explicit Cluster(const Detection& best) : box_(best.box), estimates_{Estimate(best)} {}

  /// Whether the detection is of this face.
  bool absorb(const Detection& other) {
    if (!is_same_face(box_, other.box)) return false;
    if (overlap_of(box_, other.box) <= same_face_overlap) return true;
    const auto same_turn = std::find_if(estimates_.begin(), estimates_.end(),
                                        [&](const Estimate& e) { return e.best().turns == other.turns; });
    if (same_turn != estimates_.end()) {
      same_turn->add(other);
    } else if (!other.weak) {
      estimates_.emplace_back(other);
    }
    return true;
  }

  Face face() const {
    float total = 1e-6F;
    for (const Estimate& estimate : estimates_) total += estimate.agreement();
    const auto merit = [&](const Estimate& e) {
      return e.best().score + agreement_bonus * e.agreement() / total +
             (e.best().turns == 0 ? upright_bonus : 0.F);
    };
    return std::max_element(estimates_.begin(), estimates_.end(),
                            [&](const Estimate& a, const Estimate& b) { return merit(a) < merit(b); })
        ->face();
  }

 private:
  Box box_;
  std::vector<Estimate> estimates_;
};

}  // namespace

void put_in_order(std::vector<Face>& faces) {
  std::stable_sort(faces.begin(), faces.end(),
                   [](const Face& a, const Face& b) { return a.box.area() > b.box.area(); });
  for (std::size_t i = 0; i < faces.size(); ++i) faces[i].id = static_cast<int>(i);
}

std::vector<Face> merge(std::vector<Detection> detections) {
  std::stable_sort(detections.begin(), detections.end(),
                   [](const Detection& a, const Detection& b) { return a.score > b.score; });
  std::vector<Cluster> clusters;
  for (const Detection& detection : detections) {
    const bool known =
        std::any_of(clusters.begin(), clusters.end(), [&](Cluster& c) { return c.absorb(detection); });
    if (!known && !detection.weak) clusters.emplace_back(detection);
    if (clusters.size() == max_merged_faces) break;
  }

  std::vector<Face> faces;
  faces.reserve(clusters.size());
  for (const Cluster& cluster : clusters) faces.push_back(cluster.face());
  put_in_order(faces);
  return faces;
}

}  // namespace facemill::face
