#include "picture/helpers.h"

namespace facemill::test {

Image image_from(Size size, PixelFormat format, const std::function<float(int, int, int)>& value) {
  Image image = Image::allocate(size, format);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      for (int c = 0; c < format.channels; ++c) image.pixels.store(x, y, c, value(x, y, c));
    }
  }
  return image;
}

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

Image on_every_backend(const std::function<Picture(Backend&)>& make, float levels) {
  Image want = fetch(reference(), make(reference()));
  for (Backend& backend : backends()) {
    INFO(name(backend));
    CHECK(largest_difference(fetch(backend, make(backend)), want) <=
          levels * want.pixels.format.full_scale() / 255);
  }
  return want;
}

}  // namespace facemill::test
