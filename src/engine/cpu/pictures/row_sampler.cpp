#include "engine/cpu/pictures/row_sampler.h"

#include <utility>
#include "engine/cpu/pictures/gather.h"

namespace facemill::cpu {
namespace {

/// Whether floats still count every pixel of the plane that is viewed. NaN fails.
bool views_nearby(const Affine& map, const ops::Region& region) {
  constexpr float far = 1 << 21;
  const auto x = static_cast<float>(region.right);
  const auto y = static_cast<float>(region.bottom);
  return std::fabs(map.a) * x + std::fabs(map.b) * y + std::fabs(map.c) < far &&
         std::fabs(map.d) * x + std::fabs(map.e) * y + std::fabs(map.f) < far;
}

}  // namespace

SamplingPlan::SamplingPlan(const ops::Sampler& sampler, const ops::Region& region)
    : sampler_(sampler), region_(region) {
  const Affine& map = sampler.to_source;
  const Size source = sampler.source.size;
  if (source.area() == 0) {
    way_ = Way::solid;
  } else if (views_nearby(map, region) && map.b == 0 && map.d == 0) {
    way_ = Way::separable;
    columns_ = {sampler, map.a, map.c, source.width, region.left, region.size().width};
    rows_ = {sampler, map.e, map.f, source.height, region.top, region.size().height};
  } else if (views_nearby(map, region) && can_gather(sampler)) {
    way_ = Way::gather;
  }
}

RowSampler::RowSampler(const SamplingPlan& plan) : plan_(plan), colours_(plan.region_.size().width) {
  if (plan.way_ == SamplingPlan::Way::separable) separable_.emplace(plan.sampler_, plan.columns_, plan.rows_);
}

void RowSampler::sample(int y) {
  const ops::Region& region = plan_.region_;
  const bool is_first = !std::exchange(y_, y);
  if (separable_) return separable_->sample_row(y - region.top, colours_);
  if (plan_.way_ == SamplingPlan::Way::gather) return gather_row(plan_.sampler_, region.left, y, colours_);
  if (plan_.way_ == SamplingPlan::Way::solid && !is_first) return;
  for (int x = 0; x < colours_.width(); ++x) colours_.set(x, plan_.sampler_(region.left + x, y));
}

}  // namespace facemill::cpu
