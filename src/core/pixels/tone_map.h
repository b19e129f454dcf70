// Brings HDR samples to sRGB's tone curve, in their own primaries. Diffuse white, 203 nits, lands just under
// full scale, and highlights roll off above it.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "core/pixels/pixels.h"

namespace facemill {

/// How samples stand for light: as the profile says, or by one of BT.2100's curves for HDR.
enum class Transfer : std::uint8_t { ordinary, pq, hlg };

constexpr int curve_steps = 65'535;

/// Two functions at each step from 0 to 1: the light of a sample, and then the sRGB sample of a light.
/// Requires an HDR transfer.
const std::vector<float>& tone_curves(Transfer transfer);

/// In place. `curves` are `tone_curves(transfer)`, in the memory that has the pixels.
FM_HOST_DEVICE inline void tone_map_pixel(const Pixels& pixels, int x, int y, Transfer transfer,
                                          const float* curves) {
  constexpr float white_nits = 203;  // BT.2408.
  constexpr float hlg_peak_nits = 1000;
  constexpr float knee = 0.7F;  // Light up to it stays, and all above it fits under 1.
  const auto at = [&](int curve, float value) {
    return curves[curve * (curve_steps + 1) + std::lround(value * curve_steps)];
  };
  const int colours = pixels.format.colour_channels();
  const float full = pixels.format.full_scale();
  std::array<float, 3> light{};
  for (int c = 0; c < 3; ++c) light[c] = at(0, pixels.load(x, y, c % colours) / full);
  float gain = 1 / white_nits;
  if (transfer == Transfer::hlg)
    gain *= hlg_peak_nits * std::pow(0.2627F * light[0] + 0.678F * light[1] + 0.0593F * light[2], 0.2F);
  // One factor for all three keeps the hue.
  const float brightest = gain * std::max({light[0], light[1], light[2]});
  if (const float above = brightest - knee; above > 0)
    gain *= (knee + (1 - knee) * above / (above + 1 - knee)) / brightest;
  for (int c = 0; c < colours; ++c) pixels.store(x, y, c, full * at(1, std::min(gain * light[c], 1.F)));
}

}  // namespace facemill
