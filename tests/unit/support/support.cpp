#include "support/support.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <random>
#include <sstream>

#include "core/bytes.h"
#include "core/system/file_system.h"

namespace facemill::test {
namespace {

std::string variable_or(const char* name, const std::string& fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : fallback;
}

std::string if_present(const std::string& folder, const std::string& relative) {
  const std::string path = folder + "/" + relative;
  return !folder.empty() && std::filesystem::exists(path) ? path : "";
}

}  // namespace

std::string temporary_path() {
  return std::filesystem::temp_directory_path() / ("facemill-test-" + std::to_string(::getpid()));
}

std::string source_path(const std::string& relative) {
  return variable_or("FACEMILL_SOURCE", FACEMILL_SOURCE_ROOT) + "/" + relative;
}

std::string data_path(const std::string& relative) {
  return if_present(variable_or("FACEMILL_TEST_DATA", ""), relative);
}

std::string model_path(const std::string& file) {
  std::istringstream folders(variable_or("FACEMILL_MODELS", "") + ":" + cache_folder());
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (std::string path = if_present(folder, file); !path.empty()) return path;
  }
  return "";
}

Tensor random_tensor(const Shape& shape, unsigned seed, float low, float high) {
  std::mt19937 generator(seed);
  std::uniform_real_distribution<float> uniform(low, high);
  Tensor tensor = Tensor::zeros(shape);
  for (float& value : tensor.values) value = uniform(generator);
  return tensor;
}

float relative_error(std::span<const float> got, std::span<const float> want) {
  constexpr float unlike = std::numeric_limits<float>::infinity();
  if (got.size() != want.size()) return unlike;
  float difference = 0;
  float magnitude = 1;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (std::isnan(got[i] - want[i])) return unlike;
    difference = std::max(difference, std::fabs(got[i] - want[i]));
    magnitude = std::max(magnitude, std::fabs(want[i]));
  }
  return difference / magnitude;
}

}  // namespace facemill::test
