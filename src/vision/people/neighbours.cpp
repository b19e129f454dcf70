#include "vision/people/neighbours.h"

#include <hnswlib/hnswlib.h>

#include <cstring>

#include "core/system/resources.h"
#include "vision/people/embedding.h"

namespace facemill::people {
namespace {

constexpr std::size_t most_searched_whole = 4096;
// As hnswlib's documentation describes them: M, ef_construction and ef.
constexpr std::size_t links = 16;
constexpr std::size_t candidates_to_add = 80;
constexpr std::size_t candidates_to_search = 48;

/// Its points are vectors in 8 bits, since a search spends its time waiting for memory. A point is its
/// numbers, padded to whole blocks, and then their scale as a float.
class ByteSpace final : public hnswlib::SpaceInterface<float> {
 public:
  explicit ByteSpace(std::size_t length) : length_(length), padded_((length + block - 1) / block * block) {}

  std::size_t get_data_size() override { return padded_ + sizeof(float); }
  void* get_dist_func_param() override { return &padded_; }
  hnswlib::DISTFUNC<float> get_dist_func() override {
    return [](const void* a, const void* b, const void* padded) {
      return distance(static_cast<const std::int8_t*>(a), static_cast<const std::int8_t*>(b),
                      *static_cast<const std::size_t*>(padded));
    };
  }

  std::vector<std::int8_t> point_of(const float* vector) const {
    const auto [least, most] = std::minmax_element(vector, vector + length_);
    const float scale = std::max({-*least, *most, 1e-9F}) / 127;
    std::vector<std::int8_t> point(padded_ + sizeof scale);
    for (std::size_t i = 0; i < length_; ++i)
      point[i] = static_cast<std::int8_t>(std::lround(vector[i] / scale));
    std::memcpy(&point[padded_], &scale, sizeof scale);
    return point;
  }

 private:
  static constexpr std::size_t block = 64;

  static float distance(const std::int8_t* a, const std::int8_t* b, std::size_t padded) {
    int sum = 0;
    for (const std::int8_t* const end = a + padded; a != end; a += block, b += block) {
      for (std::size_t i = 0; i < block; ++i) sum += a[i] * b[i];
    }
    std::array<float, 2> scales{};
    std::memcpy(scales.data(), a, sizeof(float));
    std::memcpy(&scales[1], b, sizeof(float));
    return 1 - scales[0] * scales[1] * static_cast<float>(sum);
  }

  std::size_t length_;
  std::size_t padded_;
};

}  // namespace

class NeighbourIndex::Graph {
 public:
  explicit Graph(std::size_t length) : space_(length) { index_.setEf(candidates_to_search); }

  void catch_up_with(std::span<const float* const> vectors) {
    if (vectors.size() > room_) {
      index_.resizeIndex(room_ = 2 * vectors.size());
      // A search leaps all over it, and would miss the TLB at every point.
      ask_for_huge_pages(index_.data_level0_memory_, room_ * index_.size_data_per_element_);
    }
    for (; count_ < vectors.size(); ++count_)
      index_.addPoint(space_.point_of(vectors[count_]).data(), count_);
  }

  std::vector<std::size_t> nearest(const float* query, std::size_t count) const {
    std::vector<std::size_t> numbers;
    for (auto found = index_.searchKnn(space_.point_of(query).data(), count); !found.empty(); found.pop())
      numbers.push_back(found.top().second);
    return numbers;
  }

 private:
  ByteSpace space_;
  std::size_t count_ = 0;
  std::size_t room_ = most_searched_whole;
  hnswlib::HierarchicalNSW<float> index_{&space_, room_, links, candidates_to_add};
};

NeighbourIndex::NeighbourIndex(std::size_t length) : length_(length) {}
NeighbourIndex::~NeighbourIndex() = default;

void NeighbourIndex::add(const float* vector) {
  vectors_.push_back(vector);
  if (vectors_.size() <= most_searched_whole) return;
  if (!graph_) graph_ = std::make_unique<Graph>(length_);
  graph_->catch_up_with(vectors_);
}

std::vector<std::size_t> NeighbourIndex::nearest(const float* query, std::size_t count) const {
  if (graph_) return graph_->nearest(query, count);
  std::vector<std::pair<float, std::size_t>> ranked;
  for (const float* vector : vectors_) ranked.emplace_back(-dot(query, vector, length_), ranked.size());
  count = std::min(count, ranked.size());
  std::nth_element(ranked.begin(), ranked.begin() + static_cast<std::ptrdiff_t>(count), ranked.end());
  std::vector<std::size_t> numbers;
  for (std::size_t i = 0; i < count; ++i) numbers.push_back(ranked[i].second);
  return numbers;
}

}  // namespace facemill::people
