// What all unit tests share.
#pragma once

#include <doctest/doctest.h>

#include <span>
#include <string>
#include <vector>

#include "core/tensor.h"

/// Ends the test case and reports it as skipped, never as passed.
#define SKIP_UNLESS(condition, reason) \
  if (!(condition)) return facemill::test::skip(reason)

namespace facemill::test {

void skip(const std::string& reason);

/// A path in the checkout.
std::string source_path(const std::string& relative);
/// A path below $FACEMILL_TEST_DATA, or empty if it is not there.
std::string data_path(const std::string& relative);
/// A weights file in $FACEMILL_MODELS or the cache, or empty if it is not there.
std::string model_path(const std::string& file);

/// Uniform from `low` to `high`, the same for the same seed.
Tensor random_tensor(const Shape& shape, unsigned seed, float low = -1, float high = 1);
/// The largest difference, over the largest magnitude in `want` (at least 1). NaN, or another length, gives
/// infinity.
float relative_error(std::span<const float> got, std::span<const float> want);

}  // namespace facemill::test
