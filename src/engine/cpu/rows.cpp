#include "engine/cpu/rows.h"

#include <algorithm>
#include <array>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// Only after highway.h.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace facemill::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<float> whole;
constexpr Index width = hn::MaxLanes(whole);

/// Calls `step(tag, i)` for whole vectors, then for vectors of one lane.
template <class Step>
HWY_INLINE void along(Index count, Step step) {
  Index i = 0;
  for (; i + width <= count; i += width) step(whole, i);
  for (; i < count; ++i) step(hn::CappedTag<float, 1>(), i);
}

template <class Function>
void map(float* out, const float* in, Index count, Function function) {
  along(count, [=](auto d, Index i) HWY_ATTR { hn::StoreU(function(d, hn::LoadU(d, in + i)), d, out + i); });
}

/// With the value last, x86 passes NaN on, as the reference does.
template <class Tag>
HWY_INLINE hn::Vec<Tag> clipped(Tag d, hn::Vec<Tag> x, float low, float high) {
  return hn::Min(hn::Set(d, high), hn::Max(hn::Set(d, low), x));
}

template <class Tag>
HWY_INLINE hn::Vec<Tag> ramp(Tag d, hn::Vec<Tag> x, float slope, float offset) {
  return clipped(d, hn::MulAdd(x, hn::Set(d, slope), hn::Set(d, offset)), 0, 1);
}

/// Unlike Highway's own, this takes any value: it stops at the largest floats, and gives 0 for subnormals.
template <class Tag>
HWY_INLINE hn::Vec<Tag> power_of_e(Tag d, hn::Vec<Tag> x) {
  const auto power = hn::IfThenZeroElse(hn::Lt(x, hn::Set(d, -87)), hn::Exp(d, clipped(d, x, -87, 87)));
  return hn::IfThenElse(hn::IsNaN(x), x, power);
}

template <class Tag>
HWY_INLINE hn::Vec<Tag> sigmoid(Tag d, hn::Vec<Tag> x) {
  return hn::Div(hn::Set(d, 1), hn::Add(hn::Set(d, 1), power_of_e(d, hn::Neg(x))));
}

/// By formula 7.1.26 of Abramowitz and Stegun for erf, which is good to 1.5e-7.
template <class Tag>
HWY_INLINE hn::Vec<Tag> gelu(Tag d, hn::Vec<Tag> x) {
  const auto size = hn::Min(hn::Abs(x), hn::Set(d, 12));
  const auto t =
      hn::Div(hn::Set(d, 1), hn::MulAdd(size, hn::Set(d, 0.3275911F * 0.70710678F), hn::Set(d, 1)));
  auto series = hn::Set(d, 1.061405429F / 2);
  for (const float term : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F})
    series = hn::MulAdd(series, t, hn::Set(d, term / 2));
  const auto tail = hn::Mul(hn::Mul(series, t), hn::Exp(d, hn::Mul(hn::Mul(size, size), hn::Set(d, -0.5F))));
  return hn::NegMulAdd(size, tail, hn::Max(hn::Zero(d), x));
}

void activate(float* out, const float* in, Index count, const ops::Activation& activation) {
  using Kind = ops::Activation::Kind;
  const float alpha = activation.alpha;
  const float beta = activation.beta;
  switch (activation.kind) {
    case Kind::none:
      if (out != in) map(out, in, count, [](auto /*d*/, auto x) HWY_ATTR { return x; });
      return;
    case Kind::relu:
      return map(out, in, count, [](auto d, auto x) HWY_ATTR { return hn::Max(hn::Zero(d), x); });
    case Kind::clip:
      return map(out, in, count, [=](auto d, auto x) HWY_ATTR { return clipped(d, x, alpha, beta); });
    case Kind::leaky_relu:
      return map(out, in, count, [=](auto d, auto x) HWY_ATTR {
        return hn::IfNegativeThenElse(x, hn::Mul(x, hn::Set(d, alpha)), x);
      });
    case Kind::sigmoid:
      return map(out, in, count, [](auto d, auto x) HWY_ATTR { return sigmoid(d, x); });
    case Kind::hard_sigmoid:
      return map(out, in, count, [=](auto d, auto x) HWY_ATTR { return ramp(d, x, alpha, beta); });
    case Kind::hard_swish:
      return map(out, in, count,
                 [](auto d, auto x) HWY_ATTR { return hn::Mul(x, ramp(d, x, 1.F / 6, 0.5F)); });
    case Kind::gelu:
      return map(out, in, count, [](auto d, auto x) HWY_ATTR { return gelu(d, x); });
    default:
      std::transform(in, in + count, out, activation);
  }
}

template <class Function>
void combine_with(const Combination block, Function function) {
  for (Index row = 0; row < block.rows; ++row) {
    along(block.columns, [&](auto d, Index i) HWY_ATTR {
      const auto load = [&](const Combination::Source& source) HWY_ATTR {
        const float* start = source.data + row * source.row_step;
        return source.varies ? hn::LoadU(d, start + i) : hn::Set(d, *start);
      };
      hn::StoreU(function(load(block.a), load(block.b)), d, block.out + row * block.out_step + i);
    });
  }
}

void combine(const Combination& block) {
  using enum ops::BinaryFunction;
  if (block.function == add)
    return combine_with(block, [](auto a, auto b) HWY_ATTR { return hn::Add(a, b); });
  if (block.function == subtract)
    return combine_with(block, [](auto a, auto b) HWY_ATTR { return hn::Sub(a, b); });
  if (block.function == multiply)
    return combine_with(block, [](auto a, auto b) HWY_ATTR { return hn::Mul(a, b); });
  if (block.function == prelu)
    return combine_with(block,
                        [](auto a, auto b) HWY_ATTR { return hn::IfNegativeThenElse(a, hn::Mul(a, b), a); });
  combine_with(block, [](auto a, auto b) HWY_ATTR { return hn::Div(a, b); });
}

/// Stores `value(offset from the taps)` for each vector of each pixel.
template <class Value>
void pool_with(const Pooling pooling, Value value) {
  float* out = pooling.out;
  for (Index pixel = 0; pixel < pooling.pixels; ++pixel) {
    const Index first = pixel * pooling.tap_step;
    for (Index i = first; i < first + pooling.channels; i += width, out += width)
      hn::StoreU(value(i), whole, out);
  }
}

void pool_pixels(const Pooling& pooling) {
  const std::span<const float* const> taps = pooling.taps;
  if (pooling.averages) {
    const auto count = hn::Set(whole, static_cast<float>(taps.size()));
    pool_with(pooling, [=](Index i) HWY_ATTR {
      auto sum = hn::Zero(whole);
      for (const float* tap : taps) sum = hn::Add(sum, hn::LoadU(whole, tap + i));
      return hn::Div(sum, count);
    });
  } else if (taps.size() == 4) {
    pool_with(pooling, [a = taps[0], b = taps[1], c = taps[2], d = taps[3]](Index i) HWY_ATTR {
      return hn::Max(hn::Max(hn::LoadU(whole, a + i), hn::LoadU(whole, b + i)),
                     hn::Max(hn::LoadU(whole, c + i), hn::LoadU(whole, d + i)));
    });
  } else {
    pool_with(pooling, [=](Index i) HWY_ATTR {
      auto most = hn::Set(whole, -INFINITY);
      for (const float* tap : taps) most = hn::Max(hn::LoadU(whole, tap + i), most);
      return most;
    });
  }
}

void first_largest(float* out, const float* in, std::span<const Index> offsets, Index count) {
  along(count, [&](auto d, Index i) HWY_ATTR {
    auto most = hn::Set(d, -INFINITY);
    auto winner = hn::Zero(d);
    float number = 0;
    for (const Index offset : offsets) {
      const auto value = hn::LoadU(d, in + offset + i);
      winner = hn::IfThenElse(hn::Gt(value, most), hn::Set(d, number++), winner);
      most = hn::Max(value, most);
    }
    hn::StoreU(winner, d, out + i);
  });
}

void keep_where(float* out, const float* in, const float* keys, float key, Index count) {
  along(count, [=](auto d, Index i) HWY_ATTR {
    const auto kept = hn::Eq(hn::LoadU(d, keys + i), hn::Set(d, key));
    hn::StoreU(hn::IfThenElseZero(kept, hn::LoadU(d, in + i)), d, out + i);
  });
}

void sum_rows(float* out, std::span<const float* const> rows, std::span<const float> weights, Index count) {
  along(count, [=](auto d, Index i) HWY_ATTR {
    auto sum = hn::Zero(d);
    for (std::size_t k = 0; k < rows.size(); ++k)
      sum = hn::MulAdd(hn::LoadU(d, rows[k] + i), hn::Set(d, weights[k]), sum);
    hn::StoreU(sum, d, out + i);
  });
}

/// Folds a row with `function`, which must not mind the order, and for which `start` changes nothing.
template <class Function>
float fold(const float* in, Index count, float start, Function function) {
  constexpr hn::CappedTag<float, 1> one;
  auto lanes = hn::Set(whole, start);
  Index i = 0;
  for (; i + width <= count; i += width) lanes = function(lanes, hn::LoadU(whole, in + i));
  std::array<float, width> partial{};
  hn::StoreU(lanes, whole, partial.data());
  auto result = hn::Set(one, start);
  for (const float value : partial) result = function(result, hn::Set(one, value));
  for (; i < count; ++i) result = function(result, hn::Set(one, in[i]));
  return hn::GetLane(result);
}

void softmax(float* out, const float* in, Index count) {
  const float largest = fold(in, count, -INFINITY, [](auto a, auto b) HWY_ATTR { return hn::Max(a, b); });
  map(out, in, count,
      [=](auto d, auto x) HWY_ATTR { return power_of_e(d, hn::Sub(x, hn::Set(d, largest))); });
  const float sum = fold(out, count, 0, [](auto a, auto b) HWY_ATTR { return hn::Add(a, b); });
  map(out, out, count, [=](auto d, auto x) HWY_ATTR { return hn::Mul(x, hn::Set(d, 1 / sum)); });
}

void standardize(float* out, const float* in, Index count, float epsilon, const float* scale,
                 const float* shift) {
  const auto average = [&](auto term) HWY_ATTR {
    auto sums = hn::Zero(whole);
    Index i = 0;
    for (; i + width <= count; i += width) sums = hn::Add(sums, term(whole, hn::LoadU(whole, in + i)));
    float sum = hn::GetLane(hn::SumOfLanes(whole, sums));
    for (constexpr hn::CappedTag<float, 1> one; i < count; ++i)
      sum += hn::GetLane(term(one, hn::Set(one, in[i])));
    return sum / static_cast<float>(count);
  };
  const float mean = average([](auto /*d*/, auto x) HWY_ATTR { return x; });
  const float variance = average([=](auto d, auto x) HWY_ATTR {
    const auto deviation = hn::Sub(x, hn::Set(d, mean));
    return hn::Mul(deviation, deviation);
  });
  const float factor = 1 / std::sqrt(variance + epsilon);
  along(count, [=](auto d, Index i) HWY_ATTR {
    auto x = hn::Mul(hn::Sub(hn::LoadU(d, in + i), hn::Set(d, mean)), hn::Set(d, factor));
    if (scale != nullptr) x = hn::Mul(x, hn::LoadU(d, scale + i));
    hn::StoreU(shift != nullptr ? hn::Add(x, hn::LoadU(d, shift + i)) : x, d, out + i);
  });
}

void add_moments(float* sums, float* squares, const float* in, const float* origin, Index rows,
                 Index columns) {
  along(columns, [=](auto d, Index i) HWY_ATTR {
    auto sum = hn::Zero(d);
    auto square = hn::Zero(d);
    for (Index row = 0; row < rows; ++row) {
      const auto x = hn::Sub(hn::LoadU(d, in + row * columns + i), hn::LoadU(d, origin + i));
      sum = hn::Add(sum, x);
      square = hn::MulAdd(x, x, square);
    }
    hn::StoreU(hn::Add(sum, hn::LoadU(d, sums + i)), d, sums + i);
    hn::StoreU(hn::Add(square, hn::LoadU(d, squares + i)), d, squares + i);
  });
}

void blend_pixels(float* out, const float* image, Between row, std::span<const Between> columns,
                  int channels) {
  for (const Between column : columns) {
    along(channels, [&](auto d, Index i) HWY_ATTR {
      const auto mix = [&](auto first, auto second, float share) HWY_ATTR {
        return hn::MulAdd(second, hn::Set(d, share), hn::Mul(first, hn::Set(d, 1 - share)));
      };
      const auto across = [&](const float* line) HWY_ATTR {
        return mix(hn::LoadU(d, line + column.first), hn::LoadU(d, line + column.second), column.share);
      };
      hn::StoreU(mix(across(image + row.first + i), across(image + row.second + i), row.share), d, out + i);
    });
    out += channels;
  }
}

}  // namespace
}  // namespace facemill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace facemill::cpu {

HWY_EXPORT(activate);
HWY_EXPORT(combine);
HWY_EXPORT(pool_pixels);
HWY_EXPORT(first_largest);
HWY_EXPORT(keep_where);
HWY_EXPORT(sum_rows);
HWY_EXPORT(softmax);
HWY_EXPORT(standardize);
HWY_EXPORT(add_moments);
HWY_EXPORT(blend_pixels);

void activate(float* out, const float* in, Index count, const ops::Activation& activation) {
  HWY_DYNAMIC_DISPATCH(activate)(out, in, count, activation);
}
void combine(const Combination& combination) { HWY_DYNAMIC_DISPATCH(combine)(combination); }
void pool_pixels(const Pooling& pooling) { HWY_DYNAMIC_DISPATCH(pool_pixels)(pooling); }
void first_largest(float* out, const float* in, std::span<const Index> offsets, Index count) {
  HWY_DYNAMIC_DISPATCH(first_largest)(out, in, offsets, count);
}
void keep_where(float* out, const float* in, const float* keys, float key, Index count) {
  HWY_DYNAMIC_DISPATCH(keep_where)(out, in, keys, key, count);
}
void sum_rows(float* out, std::span<const float* const> rows, std::span<const float> weights, Index count) {
  HWY_DYNAMIC_DISPATCH(sum_rows)(out, rows, weights, count);
}
void softmax(float* out, const float* in, Index count) { HWY_DYNAMIC_DISPATCH(softmax)(out, in, count); }
void standardize(float* out, const float* in, Index count, float epsilon, const float* scale,
                 const float* shift) {
  HWY_DYNAMIC_DISPATCH(standardize)(out, in, count, epsilon, scale, shift);
}
void add_moments(float* sums, float* squares, const float* in, const float* origin, Index rows,
                 Index columns) {
  HWY_DYNAMIC_DISPATCH(add_moments)(sums, squares, in, origin, rows, columns);
}
void blend_pixels(float* out, const float* image, Between row, std::span<const Between> columns,
                  int channels) {
  HWY_DYNAMIC_DISPATCH(blend_pixels)(out, image, row, columns, channels);
}

}  // namespace facemill::cpu
#endif
