#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>
#include <vector>

namespace facemill::train {

/// SplitMix64. The standard library's distributions differ between its versions, and a seed must not.
class Random {
 public:
  enum class Use : std::uint8_t { weights, split, order, augmentation };

  /// Each use, and each `number` within it, has a stream of its own, so a run can be taken up at any step.
  Random(std::uint64_t seed, Use use, std::uint64_t number = 0) : state_(seed) {
    state_ = next() + static_cast<std::uint64_t>(use);
    state_ = next() + number;
    state_ = next();
  }

  float uniform(float low, float high) {
    return low + (high - low) * static_cast<float>(next() >> 40U) * 0x1p-24F;
  }
  /// From minus to plus `reach`.
  float within(float reach) { return uniform(-reach, reach); }
  float normal() {
    const float radius = std::sqrt(-2 * std::log(1 - uniform(0, 1)));
    return radius * std::cos(uniform(0, 2 * std::numbers::pi_v<float>));
  }
  bool chance(float probability) { return uniform(0, 1) < probability; }
  template <class T>
  const T& pick(const std::vector<T>& items) {
    return items[next() % items.size()];
  }
  void shuffle(std::vector<int>& items) {
    for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[next() % left]);
  }

 private:
  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30U) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27U) * 0x94d049bb133111ebU;
    return z ^ z >> 31U;
  }

  std::uint64_t state_;
};

}  // namespace facemill::train
