// Jobs that are bound by memory take four neighbouring channels a call where they can, since a GPU only
// reaches its bandwidth with 16-byte loads. They are templates over `V`, which is Quad or float.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>

#include "core/data_type.h"

namespace facemill::ops {

struct alignas(16) Quad {
  std::array<float, 4> lane;
};

template <class V>
inline constexpr int lanes = std::same_as<V, Quad> ? 4 : 1;

/// Applies a function of floats to each lane of the arguments.
template <class Function, std::same_as<float>... Floats>
FM_HOST_DEVICE float each_lane(Function function, Floats... values) {
  return function(values...);
}
template <class Function, std::same_as<Quad>... Quads>
FM_HOST_DEVICE Quad each_lane(Function function, const Quads&... quads) {
  return {{function(quads.lane[0]...), function(quads.lane[1]...), function(quads.lane[2]...),
           function(quads.lane[3]...)}};
}

FM_HOST_DEVICE inline float lane_sum(float value) { return value; }
FM_HOST_DEVICE inline float lane_sum(const Quad& q) { return q.lane[0] + q.lane[1] + q.lane[2] + q.lane[3]; }
FM_HOST_DEVICE inline float lane_max(float value) { return value; }
FM_HOST_DEVICE inline float lane_max(const Quad& q) {
  const float first = q.lane[0] > q.lane[1] ? q.lane[0] : q.lane[1];
  const float second = q.lane[2] > q.lane[3] ? q.lane[2] : q.lane[3];
  return first > second ? first : second;
}

/// `first`, `first` + 1 and so on.
template <class V>
FM_HOST_DEVICE V counting_from(float first) {
  if constexpr (lanes<V> == 1) {
    return first;
  } else {
    return {{first, first + 1, first + 2, first + 3}};
  }
}

FM_HOST_DEVICE inline Quad operator+(const Quad& a, const Quad& b) {
  return each_lane([](float x, float y) { return x + y; }, a, b);
}
FM_HOST_DEVICE inline Quad operator-(const Quad& a, const Quad& b) {
  return each_lane([](float x, float y) { return x - y; }, a, b);
}
FM_HOST_DEVICE inline Quad operator*(const Quad& a, const Quad& b) {
  return each_lane([](float x, float y) { return x * y; }, a, b);
}
FM_HOST_DEVICE inline Quad operator*(const Quad& a, float factor) {
  return each_lane([factor](float x) { return x * factor; }, a);
}

/// `from` is aligned for V.
template <class V>
FM_HOST_DEVICE V load(const float* from) {
  return *reinterpret_cast<const V*>(from);
}

/// Whether an op replaces its output, which it then never reads, or adds to it.
enum class Write : std::uint8_t { replace, add };

template <class V>
FM_HOST_DEVICE void store(float* to, const V& value, Write mode = Write::replace) {
  V& target = *reinterpret_cast<V*>(to);
  // A branch, not a factor of 0: recycled memory may hold NaN.
  if (mode == Write::add) {
    target = load<V>(to) + value;
  } else {
    target = value;
  }
}

/// Takes a call's number apart, the fastest axis first. In 32 bits, since a GPU has no 64-bit division.
class Digits {
 public:
  FM_HOST_DEVICE explicit Digits(Index call) : rest_(static_cast<std::uint32_t>(call)) {}

  FM_HOST_DEVICE int next(int side) {
    const std::uint32_t digit = rest_ % static_cast<std::uint32_t>(side);
    rest_ /= static_cast<std::uint32_t>(side);
    return static_cast<int>(digit);
  }
  /// The first channel of this call's lanes.
  template <class V>
  FM_HOST_DEVICE int next_channel(int channels) {
    return next(channels / lanes<V>) * lanes<V>;
  }
  FM_HOST_DEVICE int rest() const { return static_cast<int>(rest_); }

 private:
  std::uint32_t rest_;
};

}  // namespace facemill::ops
