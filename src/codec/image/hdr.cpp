#include "codec/image/hdr.h"

#include "codec/image/profiles.h"

namespace facemill::image {

Transfer transfer_of(int code) {
  return code == 16 ? Transfer::pq : code == 18 ? Transfer::hlg : Transfer::ordinary;
}

Bytes profile_of_primaries(int code) {
  constexpr Point d65{0.3127F, 0.3290F};
  if (code == 9) return profile_of_primaries({{{0.708F, 0.292F}, {0.170F, 0.797F}, {0.131F, 0.046F}, d65}});
  if (code == 12) return profile_of_primaries({{{0.680F, 0.320F}, {0.265F, 0.690F}, {0.150F, 0.060F}, d65}});
  return {};
}

void tone_map(const Pixels& pixels, Transfer transfer) {
  if (transfer == Transfer::ordinary) return;
  const float* const curves = tone_curves(transfer).data();
  for (int y = 0; y < pixels.size.height; ++y) {
    for (int x = 0; x < pixels.size.width; ++x) tone_map_pixel(pixels, x, y, transfer, curves);
  }
}

}  // namespace facemill::image
