// ONNX's ops on channels-first images. Ours are channels-last, so each is wrapped in transposes.
#include <algorithm>

#include "engine/graph/require.h"
#include "engine/import/onnx_ops.h"

namespace facemill::net::onnx {
namespace {

using ops::BinaryFunction;

ValueId channels_last(Builder& builder, ValueId x) {
  const int rank = builder.rank(x);
  require(rank >= 3 && rank <= 5, "{} spatial axes are not supported", rank - 2);
  if (rank == 5) return transpose(builder, x, {0, 2, 3, 4, 1});
  // A one-dimensional signal becomes an image of one row.
  return to_nhwc(builder, rank == 3 ? unsqueeze(builder, x, {2}) : x);
}

/// Applies an op on NHWC images to the first input. A volume gets it slice by slice, and then `across`, on
/// images that have a row for each slice.
ValueId on_images(const Call& call, const std::function<ValueId(ValueId)>& within,
                  const std::function<ValueId(ValueId)>& across) {
  Builder& builder = call.builder;
  const ValueId x = channels_last(builder, call[0]);
  if (call.rank() == 3) return squeeze(builder, to_nchw(builder, within(x)), {2});
  if (call.rank() == 4) return to_nchw(builder, within(x));
  const auto sides = [&](ValueId value, std::vector<int> axes) {
    return sides_of(builder, value, std::move(axes));
  };
  const ValueId slices = within(builder.add(Regroup{{0, 2, 3, 4, 5}}, {x}));
  const ValueId rows = across(builder.add(
      Reshape{}, {slices, concat(builder, {sides(x, {0, 1}), list(builder, {-1}), sides(slices, {3})}, 0)}));
  const ValueId volume = builder.add(
      Reshape{}, {rows, concat(builder, {sides(rows, {0, 1}), sides(slices, {1, 2}), sides(rows, {3})}, 0)});
  return transpose(builder, volume, {0, 4, 1, 2, 3});
}

/// Which spatial axes a window's x and y run along, counted from the last. An axis that the input lacks is
/// left alone.
struct Plane {
  int x;
  int y;
};
constexpr Plane within_slices{1, 2};
constexpr Plane across_slices{4, 3};

/// An attribute with `per_axis` numbers for each spatial axis, at one of these, counted from the last.
int along(const Call& call, std::string_view name, int back, int fallback, int per_axis = 1, int which = 0) {
  const int axes = call.rank() - 2;
  const std::vector<int> values = call.integers(name);
  if (values.empty() || back > axes) return fallback;
  require(std::ssize(values) == Index{axes} * per_axis, "{} has {} numbers for {} axes", name, values.size(),
          axes);
  return values[(which + 1) * axes - back];
}

WindowRule window_rule(const Call& call, Size kernel, Plane plane) {
  using enum WindowRule::Padding;
  const auto slide = [&](int back, int taps) {
    return ops::Slide{along(call, "kernel_shape", back, taps), along(call, "strides", back, 1),
                      along(call, "dilations", back, 1), along(call, "pads", back, 0, 2)};
  };
  const std::size_t padding = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  return {.x = slide(plane.x, kernel.width),
          .y = slide(plane.y, kernel.height),
          .padding = std::array{given, given, same_upper, same_lower}[padding],
          .pad_right = along(call, "pads", plane.x, 0, 2, 1),
          .pad_bottom = along(call, "pads", plane.y, 0, 2, 1),
          .ceil_mode = call.integer("ceil_mode", 0) != 0};
}

/// ConvTranspose's padding, which the shape of its output may decide.
WindowRule spreading_rule(const Call& call, WindowRule rule, const Shape& in, Plane plane) {
  if (rule.padding != WindowRule::Padding::given && call.attribute("output_shape") == nullptr) {
    // As in ONNX Runtime, SAME crops towards input times stride, but never pads.
    const int odd_before = rule.padding == WindowRule::Padding::same_lower ? 1 : 0;
    const auto crop = [&](int back, ops::Slide& slide, int& after) {
      const int reach = slide.span() + along(call, "output_padding", back, 0);
      const int excess = std::max(reach - slide.stride, 0);
      slide.pad_before = (excess + odd_before) / 2;
      after = excess - slide.pad_before;
    };
    crop(plane.x, rule.x, rule.pad_right);
    crop(plane.y, rule.y, rule.pad_bottom);
    rule.padding = WindowRule::Padding::given;
  }
  rule.pad_right -= along(call, "output_padding", plane.x, 0);
  rule.pad_bottom -= along(call, "output_padding", plane.y, 0);
  if (call.attribute("output_shape") == nullptr) return rule;
  const bool upper = rule.padding == WindowRule::Padding::same_upper;
  rule = {.x = rule.x, .y = rule.y};
  rule.x.pad_before = rule.y.pad_before = 0;
  const Size full = rule.spread_from(in).out;
  const auto crop = [&](int back, int side, int& before, int& after) {
    const int excess = side - along(call, "output_shape", back, side);
    before = std::max(excess + along(call, "output_padding", back, 0) + (upper ? 0 : 1), 0) / 2;
    after = excess - before;
  };
  crop(plane.x, full.width, rule.x.pad_before, rule.pad_right);
  crop(plane.y, full.height, rule.y.pad_before, rule.pad_bottom);
  return rule;
}

/// From ConvTranspose's in x (out / groups) x ... to Conv's out x (in / groups) x ...
ValueId outputs_first(Builder& builder, ValueId weights, int groups) {
  const Shape shape = builder.shape(weights);
  std::vector<float> sides{static_cast<float>(groups), -1};
  for (int axis = 1; axis < shape.rank(); ++axis) sides.push_back(static_cast<float>(shape[axis]));
  const ValueId grouped = builder.add(Reshape{}, {weights, list(builder, sides)});
  require(shape.rank() >= 2, "{} is not the shape of weights", shape);
  std::vector<int> order = count_to(shape.rank() + 1);
  std::swap(order[1], order[2]);
  Regroup merge{count_to(shape.rank() + 2)};
  std::erase(merge.cuts, 1);
  return builder.add(merge, {transpose(builder, grouped, order)});
}

/// In a volume, each depth of the kernel makes channels of its own, which a second pass shifts and sums.
template <class ConvOp>
ValueId convolve(Call& call) {
  constexpr bool spreads = std::is_same_v<ConvOp, ConvTranspose>;
  Builder& builder = call.builder;
  const int groups = call.integer("group", 1);
  const ValueId weights = channels_last(builder, spreads ? outputs_first(builder, call[1], groups) : call[1]);
  const auto pass = [&](ValueId x, ValueId kernel, ValueId bias, int pass_groups, Plane plane) {
    const Shape shape = builder.shape(kernel);
    const WindowRule rule = window_rule(call, {checked_int(shape[2]), checked_int(shape[1])}, plane);
    return builder.add(
        ConvOp{spreads ? spreading_rule(call, rule, builder.shape(x), plane) : rule, pass_groups},
        {x, kernel, bias});
  };
  const auto within = [&](ValueId x) {
    if (call.rank() < 5) return pass(x, weights, call[2], groups, within_slices);
    return pass(x, builder.add(Regroup{{0, 2, 3, 4, 5}}, {weights}), no_value, groups, within_slices);
  };
  const auto across = [&](ValueId x) {
    const Index outputs = builder.shape(weights)[0];
    const Index depth = builder.shape(weights)[1];
    Tensor picks{{outputs, depth, 1, depth}};
    picks.values.resize(builder.reserve(picks.shape));
    for (Index row = 0; row < outputs * depth; ++row) picks.values[row * depth + row % depth] = 1;
    return pass(x, builder.constant(std::move(picks)), call[2], checked_int(outputs), across_slices);
  };
  return on_images(call, within, across);
}

ValueId pool(const Call& call, Pool::Kind kind) {
  const auto pass = [&](Plane plane) {
    return [&, plane](ValueId x) {
      return call.builder.add(Pool{kind, window_rule(call, {1, 1}, plane)}, {x});
    };
  };
  require(call.attribute("kernel_shape") != nullptr, "kernel_shape is missing");
  return on_images(call, pass(within_slices), pass(across_slices));
}

template <ops::Reduction reduction>
ValueId global_pool(Call& call) {
  return call.builder.add(Reduce{reduction, 2, call.rank()}, {call[0]});
}

ops::Sampling sampling_of(const Call& call, bool legacy) {
  using enum ops::Sampling::Kind;
  const std::size_t rounding =
      call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  const auto nearest = legacy ? floor : std::array{round_down, round_up, floor, ceil}[rounding];
  const std::size_t mode = call.choice("mode", {"nearest", "linear", "bilinear", "cubic"});
  return {.kind = std::array{nearest, linear, linear, cubic}[mode],
          .cubic_a = call.number("cubic_coeff_a", -0.75F),
          .exclude_outside = call.integer("exclude_outside", 0) != 0,
          .fill = call.number("extrapolation_value", 0),
          .antialias = mode != 0 && call.integer("antialias", 0) != 0};
}

bool shrinks(Builder& builder, ValueId scales) {
  if (!builder.is_constant(scales)) return false;
  const std::vector<float>& values = builder.values(scales);
  return std::any_of(values.begin(), values.end(), [](float scale) { return scale < 1; });
}

/// Resize, and Upsample before it.
ValueId resize(Call& call) {
  Builder& builder = call.builder;
  require(call.rank() == 4 && !call.whole, "only float images with two spatial axes are supported");
  call.choice("keep_aspect_ratio_policy", {"stretch"});
  const bool legacy = call.opset < 11;
  // In the order of Resize::Grid.
  const std::size_t grid = call.choice("coordinate_transformation_mode",
                                       {"half_pixel", "pytorch_half_pixel", "tf_half_pixel_for_nn",
                                        "asymmetric", "align_corners", "tf_crop_and_resize"});
  Resize op{sampling_of(call, legacy), legacy ? Resize::Grid::asymmetric : static_cast<Resize::Grid>(grid)};
  op.by_scales = !call.has(3) || builder.shape(call[3]).elements() == 0;
  ValueId target = call.list_or_input("scales", legacy ? 1 : op.by_scales ? 2 : 3);
  if (const std::vector<int> axes = call.integers("axes", count_to(4)); axes != count_to(4)) {
    require(axes == std::vector{2, 3} || axes == std::vector{-2, -1},
            "axes other than height and width are not supported");
    target = concat(
        builder, {op.by_scales ? list(builder, {1, 1}) : builder.add(ShapeOf{{0, 1}}, {call[0]}), target}, 0);
  }
  if (op.grid == Resize::Grid::crop) {
    const std::vector<float>& roi = builder.values(call[1]);
    require(roi.size() == 8 && roi[0] == 0 && roi[1] == 0 && roi[4] == 1 && roi[5] == 1,
            "cropping anything but height and width is not supported");
    op.region = {roi[2], roi[3], roi[6], roi[7]};
    op.sampling.fill_outside = true;
  }
  require(builder.shape(target) == Shape{4}, "expected four sizes or scales");
  target = builder.add(Gather{}, {target, list(builder, {0, 2, 3, 1})});
  ValueId image = to_nhwc(builder, call[0]);
  if (legacy && op.sampling.kind == ops::Sampling::Kind::floor && shrinks(builder, target)) {
    // Opset 10 does not say how to round. ONNX Runtime rounds up along an axis that shrinks.
    Resize shrinking = op;
    shrinking.sampling.kind = ops::Sampling::Kind::ceil;
    image = builder.add(shrinking, {image, binary(builder, BinaryFunction::min, target, list(builder, {1}))});
    target = binary(builder, BinaryFunction::max, target, list(builder, {1}));
  }
  return to_nchw(builder, builder.add(op, {image, target}));
}

template <bool inverse>
ValueId depth_to_space(Call& call) {
  const DepthToSpace op{call.integer("blocksize", 0), call.choice("mode", {"DCR", "CRD"}) == 1, inverse};
  return to_nchw(call.builder, call.builder.add(op, {to_nhwc(call.builder, call[0])}));
}

/// x * scale + shift, each with a number a channel. `optimise` folds both into a convolution before them.
ValueId scale_channels(const Call& call, ValueId x, ValueId scale, ValueId shift) {
  Builder& builder = call.builder;
  Regroup by_channel{std::vector<int>(std::max(call.rank(), 2), 1)};
  by_channel.cuts[0] = 0;
  const ValueId scaled = binary(builder, BinaryFunction::multiply, x, builder.add(by_channel, {scale}));
  return binary(builder, BinaryFunction::add, scaled, builder.add(by_channel, {shift}));
}

ValueId batch_norm(Call& call) {
  Builder& builder = call.builder;
  ValueId mean = call[3];
  ValueId variance = call[4];
  if (call.integer("training_mode", 0) != 0) {
    std::vector<int> axes = count_to(call.rank());
    std::erase(axes, 1);
    const ValueId kept_mean = reduce(builder, ops::Reduction::mean, call[0], axes, true);
    const ValueId deviation = binary(builder, BinaryFunction::subtract, call[0], kept_mean);
    mean = squeeze(builder, kept_mean, axes);
    variance = reduce(builder, ops::Reduction::mean,
                      binary(builder, BinaryFunction::multiply, deviation, deviation), axes, false);
    const ValueId momentum = scalar(builder, call.number("momentum", 0.9F));
    for (const auto& [running, current] : {std::pair{call[3], mean}, std::pair{call[4], variance}}) {
      const ValueId lag = binary(builder, BinaryFunction::subtract, running, current);
      call.further_outputs.push_back(binary(builder, BinaryFunction::add, current,
                                            binary(builder, BinaryFunction::multiply, lag, momentum)));
    }
  }
  const ValueId floored =
      binary(builder, BinaryFunction::add, variance, scalar(builder, call.number("epsilon", 1e-5F)));
  const ValueId scale =
      binary(builder, BinaryFunction::divide, call[1], unary(builder, ops::UnaryFunction::sqrt, floored));
  const ValueId shift = binary(builder, BinaryFunction::subtract, call[2],
                               binary(builder, BinaryFunction::multiply, mean, scale));
  return scale_channels(call, call[0], scale, shift);
}

ValueId instance_norm(Call& call) {
  const Normalize op{Normalize::Kind::standard, 2, call.rank(), call.number("epsilon", 1e-5F)};
  return scale_channels(call, call.builder.add(op, {call[0]}), call[1], call[2]);
}

ValueId group_norm(Call& call) {
  Builder& builder = call.builder;
  const auto groups = static_cast<float>(call.integer("num_groups", 1));
  const ValueId grouped = builder.add(Reshape{}, {call[0], list(builder, {0, groups, -1})});
  const ValueId standard =
      builder.add(Normalize{Normalize::Kind::standard, 2, 3, call.number("epsilon", 1e-5F)}, {grouped});
  const auto ungrouped = [&](ValueId x) {
    return builder.add(Reshape{}, {x, sides_of(builder, call[0], count_to(call.rank()))});
  };
  if (call.opset >= 21) return scale_channels(call, ungrouped(standard), call[1], call[2]);
  // Until then, the weights went by group.
  const ValueId scaled =
      binary(builder, BinaryFunction::multiply, standard, unsqueeze(builder, call[1], {1}));
  return ungrouped(binary(builder, BinaryFunction::add, scaled, unsqueeze(builder, call[2], {1})));
}

}  // namespace

Translations image_ops() {
  return {
      {"AveragePool",
       [](Call& call) {
         return pool(call, call.integer("count_include_pad", 0) != 0 ? Pool::Kind::average_with_padding
                                                                     : Pool::Kind::average);
       }},
      {"BatchNormalization", batch_norm},
      {"Conv", convolve<Conv>},
      {"ConvTranspose", convolve<ConvTranspose>},
      {"DepthToSpace", depth_to_space<false>},
      {"GlobalAveragePool", global_pool<ops::Reduction::mean>},
      {"GlobalMaxPool", global_pool<ops::Reduction::max>},
      {"GroupNormalization", group_norm},
      {"InstanceNormalization", instance_norm},
      {"MaxPool", [](Call& call) { return pool(call, Pool::Kind::max); }},
      {"Resize", resize},
      {"SpaceToDepth", depth_to_space<true>},
      {"Upsample", resize},
  };
}

}  // namespace facemill::net::onnx
