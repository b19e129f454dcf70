#include "picture/helpers.h"

namespace facemill::test {

Image fetch(Backend& backend, const Picture& picture) { return backend.download({&picture, 1}).front(); }

Image rendered(Backend& backend, const picture::Rendering& rendering) {
  return fetch(backend, picture::render(backend, {&rendering, 1}).front());
}

float largest_difference(const Image& a, const Image& b) {
  if (a.pixels.size != b.pixels.size || a.pixels.format != b.pixels.format) return INFINITY;
  const std::vector<float> left = values_of(a);
  const std::vector<float> right = values_of(b);
  float largest = 0;
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (std::isnan(left[i] - right[i])) return INFINITY;
    largest = std::max(largest, std::fabs(left[i] - right[i]));
  }
  return largest;
}

Image made_everywhere(const std::function<Picture(Backend&)>& make, float levels) {
  Image want = fetch(reference(), make(reference()));
  on_every_backend([&](Backend& backend) {
    CHECK(largest_difference(fetch(backend, make(backend)), want) <=
          levels * want.pixels.format.full_scale() / 255);
  });
  return want;
}

}  // namespace facemill::test
