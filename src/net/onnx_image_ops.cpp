// ONNX's ops on channels-first images. Ours are channels-last, so each is wrapped in transposes.
#include <algorithm>

#include "net/onnx_ops.h"
#include "net/require.h"

namespace facemill::net::onnx {
namespace {

using ops::BinaryFunction;

/// A one-dimensional signal becomes an image of one row.
ValueId as_nhwc(Builder& builder, ValueId x) {
  const int rank = builder.rank(x);
  require(rank == 3 || rank == 4, "{} spatial axes are not supported", rank - 2);
  return to_nhwc(builder, rank == 3 ? unsqueeze(builder, x, {2}) : x);
}

/// Back to the form of the first input.
ValueId as_given(const Call& call, ValueId nhwc) {
  const ValueId nchw = to_nchw(call.builder, nhwc);
  return call.rank() == 3 ? squeeze(call.builder, nchw, {2}) : nchw;
}

/// An attribute with `per_axis` numbers for each spatial axis, at one of these, counted from the last.
int along(const Call& call, std::string_view name, int back, int fallback, int per_axis = 1, int which = 0) {
  const int axes = call.rank() - 2;
  const std::vector<int> values = call.integers(name);
  if (values.empty() || back > axes) return fallback;
  require(std::ssize(values) == Index{axes} * per_axis, "{} has {} numbers for {} axes", name, values.size(),
          axes);
  return values[(which + 1) * axes - back];
}

/// Over the spatial axes `back_y` and `back_x` from the end. One that the input lacks is left alone.
WindowRule window_rule(const Call& call, Size kernel, int back_y = 2, int back_x = 1) {
  using enum WindowRule::Padding;
  const auto slide = [&](int back, int taps) {
    return ops::Slide{along(call, "kernel_shape", back, taps), along(call, "strides", back, 1),
                      along(call, "dilations", back, 1), along(call, "pads", back, 0, 2)};
  };
  const std::size_t padding = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  return {.x = slide(back_x, kernel.width),
          .y = slide(back_y, kernel.height),
          .padding = std::array{given, given, same_upper, same_lower}[padding],
          .pad_right = along(call, "pads", back_x, 0, 2, 1),
          .pad_bottom = along(call, "pads", back_y, 0, 2, 1),
          .ceil_mode = call.integer("ceil_mode", 0) != 0};
}

Size size_of_images(const Builder& builder, ValueId nhwc) {
  return {checked_int(builder.shape(nhwc)[2]), checked_int(builder.shape(nhwc)[1])};
}

ValueId conv(Call& call) {
  Builder& builder = call.builder;
  const ValueId x = as_nhwc(builder, call[0]);
  const ValueId weights = as_nhwc(builder, call[1]);
  const Conv op{window_rule(call, size_of_images(builder, weights)), call.integer("group", 1)};
  return as_given(call, builder.add(op, {x, weights, call[2]}));
}

/// From in x height x width x (out / groups).
ValueId outputs_first(Builder& builder, ValueId weights, int groups) {
  const Shape shape = builder.shape(weights);
  const auto side = [&](int axis) { return static_cast<float>(shape[axis]); };
  const ValueId sides = list(builder, {static_cast<float>(groups), -1, side(1), side(2), side(3)});
  const ValueId grouped = transpose(builder, builder.add(Reshape{}, {weights, sides}), {0, 4, 2, 3, 1});
  return builder.add(Regroup{{0, 2, 3, 4, 5}}, {grouped});
}

ValueId conv_transpose(Call& call) {
  Builder& builder = call.builder;
  const ValueId x = as_nhwc(builder, call[0]);
  const int groups = call.integer("group", 1);
  const ValueId weights = outputs_first(builder, as_nhwc(builder, call[1]), groups);
  WindowRule rule = window_rule(call, size_of_images(builder, weights));
  rule.pad_right -= along(call, "output_padding", 1, 0);
  rule.pad_bottom -= along(call, "output_padding", 2, 0);
  if (call.attribute("output_shape") != nullptr) {
    const bool upper = rule.padding == WindowRule::Padding::same_upper;
    rule = {.x = rule.x, .y = rule.y};
    rule.x.pad_before = rule.y.pad_before = 0;
    const Size full = rule.spread_from(builder.shape(x)).out;
    const auto crop = [&](int back, int side, int& before, int& after) {
      const int excess = side - along(call, "output_shape", back, side);
      before = std::max(excess + along(call, "output_padding", back, 0) + (upper ? 0 : 1), 0) / 2;
      after = excess - before;
    };
    crop(1, full.width, rule.x.pad_before, rule.pad_right);
    crop(2, full.height, rule.y.pad_before, rule.pad_bottom);
  }
  return as_given(call, builder.add(ConvTranspose{rule, groups}, {x, weights, call[2]}));
}

/// Pools each slice of a volume, then across the slices.
ValueId pool_volume(const Call& call, Pool::Kind kind) {
  Builder& builder = call.builder;
  const auto pooled = [&](ValueId volume, const WindowRule& rule) {
    const ValueId planes = builder.add(Regroup{{0, 3, 4, 5, 5}}, {volume});
    const ValueId result = builder.add(Pool{kind, rule}, {planes});
    const ValueId sides = concat(
        builder, {builder.add(ShapeOf{{0, 1, 2}}, {volume}), builder.add(ShapeOf{{1, 2}}, {result})}, 0);
    return builder.add(Reshape{}, {result, sides});
  };
  const std::vector<int> swap_depth_and_width{0, 1, 4, 3, 2};
  const ValueId slices = transpose(builder, pooled(call[0], window_rule(call, {})), swap_depth_and_width);
  return transpose(builder, pooled(slices, window_rule(call, {0, 1}, 4, 3)), swap_depth_and_width);
}

ValueId pool(const Call& call, Pool::Kind kind) {
  if (call.rank() == 5) return pool_volume(call, kind);
  const ValueId x = as_nhwc(call.builder, call[0]);
  return as_given(call, call.builder.add(Pool{kind, window_rule(call, {0, 1})}, {x}));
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
  return {.kind = std::array{nearest, linear, linear,
                             cubic}[call.choice("mode", {"nearest", "linear", "bilinear", "cubic"})],
          .cubic_a = call.number("cubic_coeff_a", -0.75F),
          .exclude_outside = call.integer("exclude_outside", 0) != 0,
          .fill = call.number("extrapolation_value", 0)};
}

/// Resize, and Upsample before it.
ValueId resize(Call& call) {
  Builder& builder = call.builder;
  require(call.rank() == 4 && !call.whole, "only float images with two spatial axes are supported");
  require(call.integer("antialias", 0) == 0, "antialias is not supported");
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
  return to_nchw(builder, builder.add(op, {to_nhwc(builder, call[0]), target}));
}

template <bool inverse>
ValueId depth_to_space(Call& call) {
  const DepthToSpace op{call.integer("blocksize", 0), call.choice("mode", {"DCR", "CRD"}) == 1, inverse};
  return to_nchw(call.builder, call.builder.add(op, {to_nhwc(call.builder, call[0])}));
}

/// x * scale + shift, each with a number a channel. Passes fold both into a convolution before them.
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

}  // namespace

Translations image_ops() {
  return {
      {"AveragePool",
       [](Call& call) {
         return pool(call, call.integer("count_include_pad", 0) != 0 ? Pool::Kind::average_with_padding
                                                                     : Pool::Kind::average);
       }},
      {"BatchNormalization", batch_norm},
      {"Conv", conv},
      {"ConvTranspose", conv_transpose},
      {"DepthToSpace", depth_to_space<false>},
      {"GlobalAveragePool", global_pool<ops::Reduction::mean>},
      {"GlobalMaxPool", global_pool<ops::Reduction::max>},
      {"InstanceNormalization", instance_norm},
      {"MaxPool", [](Call& call) { return pool(call, Pool::Kind::max); }},
      {"Resize", resize},
      {"SpaceToDepth", depth_to_space<true>},
      {"Upsample", resize},
  };
}

}  // namespace facemill::net::onnx
