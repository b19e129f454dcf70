#include <algorithm>
#include <random>

#include "support/backends.h"
#include "vision/people/all_pairs.h"
#include "vision/people/embedding.h"

namespace facemill::people {
namespace {

constexpr std::size_t length = 20;
constexpr std::size_t count = 5;

struct Made {
  std::vector<Embedding> vectors;
  std::vector<const float*> starts;

  Made(std::size_t size, unsigned seed) : vectors(size, Embedding(length)) {
    std::mt19937 random(seed);
    std::normal_distribution<float> normal;
    for (Embedding& vector : vectors) {
      std::ranges::generate(vector, [&] { return normal(random); });
      normalise(vector);
      starts.push_back(vector.data());
    }
  }
  Vectors all() const { return {starts, length}; }
};

TEST_CASE("comparing all pairs finds what sorting the distances does, across tiles") {
  const Made candidates(2100, 1), queries(37, 2);
  for (Backend& backend : test::backends()) {
    INFO(test::name(backend));
    const std::vector<int> found = nearest_of_all(backend, candidates.all(), queries.all(), count);
    for (std::size_t query = 0; query < queries.vectors.size(); ++query) {
      std::vector<float> distances;
      for (const Embedding& other : candidates.vectors)
        distances.push_back(distance(queries.vectors[query], other));
      std::vector<float> sorted = distances;
      std::ranges::sort(sorted);
      for (std::size_t place = 0; place < count; ++place)
        CHECK(std::fabs(distances.at(found[query * count + place]) - sorted[place]) < 2e-3);
    }
  }
}

TEST_CASE("equal candidates come in order, and missing ones as -1") {
  Made made(1, 3);
  made.starts.resize(3, made.starts.front());
  for (Backend& backend : test::backends()) {
    const Vectors first{std::span(made.starts).first(1), length};
    CHECK(nearest_of_all(backend, made.all(), first, count) == std::vector{0, 1, 2, -1, -1});
    CHECK(nearest_of_all(backend, {{}, length}, first, count) == std::vector(count, -1));
  }
}

}  // namespace
}  // namespace facemill::people
