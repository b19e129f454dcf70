#include "vision/tracking/appearance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/boxes.h"

namespace facemill::tracking {
namespace {

/// The share of a box's width and height that is compared. Its rim shows the backdrop, which two people
/// share.
constexpr float inner_share = 0.9F;
/// In samples. What is smoother than this is shading, which all faces have in common.
constexpr int shading_radius = 2;
/// A variance in grey levels, below which detail counts for little.
constexpr float noise_floor = 0.125F;

float sample_at(const Pixels& grey, float x, float y) {
  x = std::clamp(x - 0.5F, 0.F, static_cast<float>(grey.size.width - 1));
  y = std::clamp(y - 0.5F, 0.F, static_cast<float>(grey.size.height - 1));
  const auto left = static_cast<int>(x), top = static_cast<int>(y);
  const int right = std::min(left + 1, grey.size.width - 1);
  const auto along = [&](const std::uint8_t* row) {
    return static_cast<float>(row[left]) +
           static_cast<float>(row[right] - row[left]) * (x - static_cast<float>(left));
  };
  const float upper = along(grey.row(top));
  return upper +
         (along(grey.row(std::min(top + 1, grey.size.height - 1))) - upper) * (y - static_cast<float>(top));
}

}  // namespace

Appearance::Appearance(const Pyramid& picture, const Box& box) {
  const auto [grey, scale] = picture.level_for(longer_side(box), side);
  const Point step = Point{box.width, box.height} * (inner_share * scale / side);
  const Point centre = box.centre() * scale;
  const auto offset = [](int i) { return static_cast<float>(i) - (stride - 1) / 2.F; };
  for (int y = 0; y < stride; ++y) {
    for (int x = 0; x < stride; ++x)
      detail_[y * stride + x] = sample_at(grey, centre.x + offset(x) * step.x, centre.y + offset(y) * step.y);
  }

  constexpr int window = 2 * shading_radius + 1;
  const auto within = [](int i) { return std::clamp(i, 0, stride - 1); };
  decltype(detail_) row_sums{};
  for (int y = 0; y < stride; ++y) {
    for (int x = 0; x < stride; ++x) {
      for (int k = -shading_radius; k <= shading_radius; ++k)
        row_sums[y * stride + x] += detail_[y * stride + within(x + k)];
    }
  }
  for (int y = 0; y < stride; ++y) {
    for (int k = -shading_radius; k <= shading_radius; ++k) {
      for (int x = 0; x < stride; ++x)
        detail_[y * stride + x] -= row_sums[within(y + k) * stride + x] * (1.F / (window * window));
    }
  }
}

float Appearance::contrast() const {
  return std::transform_reduce(detail_.begin(), detail_.end(), detail_.begin(), 0.F) / (stride * stride) +
         noise_floor;
}

float Appearance::likeness(const Appearance& other) const {
  constexpr float noise = noise_floor * side * side;
  float best = 0;
  for (int dy = 0; dy <= 2 * slack; ++dy) {
    for (int dx = 0; dx <= 2 * slack; ++dx) {
      std::array<float, side> own{}, others{}, common{};  // By column, so that the loop is vectorised.
      for (int y = 0; y < side; ++y) {
        const float* a = &detail_[(y + slack) * stride + slack];
        const float* b = &other.detail_[(y + dy) * stride + dx];
        for (int x = 0; x < side; ++x)
          own[x] += a[x] * a[x], others[x] += b[x] * b[x], common[x] += a[x] * b[x];
      }
      const auto sum = [](const auto& columns) { return std::reduce(columns.begin(), columns.end()); };
      best = std::max(best, sum(common) / std::sqrt((sum(own) + noise) * (sum(others) + noise)));
    }
  }
  return best;
}

}  // namespace facemill::tracking
