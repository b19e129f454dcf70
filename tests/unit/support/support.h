// What all unit tests share.
#pragma once

#include <doctest/doctest.h>

#include <span>
#include <string>
#include <vector>

#include "core/pixels/image.h"
#include "core/tensor.h"

/// Ends the test case and reports it as skipped, never as passed.
#define SKIP_UNLESS(condition, reason) \
  if (!(condition)) return facemill::test::skip(reason)

namespace facemill::test {

void skip(const std::string& reason);

/// A path of this process's own, at which nothing is yet.
std::string temporary_path();
/// A path in the checkout.
std::string source_path(const std::string& relative);
/// A path below $FACEMILL_TEST_DATA, or empty if it is not there.
std::string data_path(const std::string& relative);
/// A weights file in $FACEMILL_MODELS or the cache, or empty if it is not there.
std::string model_path(const std::string& file);

/// `value(x, y, channel)` is in the type's own range.
template <class Value>
Image image_from(Size size, PixelFormat format, const Value& value) {
  Image image = Image::allocate(size, format);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      for (int c = 0; c < format.channels; ++c)
        image.pixels.store(x, y, c, static_cast<float>(value(x, y, c)));
    }
  }
  return image;
}

/// Uniform from `low` to `high`, the same for the same seed.
Tensor random_tensor(const Shape& shape, unsigned seed, float low = -1, float high = 1);
/// The largest difference, over the largest magnitude in `want` (at least 1). NaN, or another length, gives
/// infinity.
float relative_error(std::span<const float> got, std::span<const float> want);

}  // namespace facemill::test
