#include "core/pixels/tone_map.h"

#include <cmath>

namespace facemill {
namespace {

float pq_nits(float signal) {
  const float power = std::pow(signal, 1 / 78.84375F);
  return 10'000 *
         std::pow(std::max(power - 0.8359375F, 0.F) / (18.8515625F - 18.6875F * power), 1 / 0.1593017578125F);
}

/// From 0 to 1.
float hlg_scene_light(float signal) {
  return signal <= 0.5F ? signal * signal / 3
                        : (std::exp((signal - 0.55991073F) / 0.17883277F) + 0.28466892F) / 12;
}

float srgb_signal(float light) {
  return light <= 0.0031308F ? 12.92F * light : 1.055F * std::pow(light, 1 / 2.4F) - 0.055F;
}

template <float (*LightOf)(float)>
const std::vector<float>& curves_with() {
  static const std::vector<float> values = [] {
    std::vector<float> all;
    for (const auto curve : {LightOf, srgb_signal}) {
      for (int i = 0; i <= curve_steps; ++i) all.push_back(curve(static_cast<float>(i) / curve_steps));
    }
    return all;
  }();
  return values;
}

}  // namespace

const std::vector<float>& tone_curves(Transfer transfer) {
  return transfer == Transfer::pq ? curves_with<pq_nits>() : curves_with<hlg_scene_light>();
}

}  // namespace facemill
