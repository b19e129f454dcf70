// Each case against dlib's CPU code, which is NCHW and whose gradients mostly add to their outputs.
#include "cases.h"
#include "support/backends.h"

#ifndef FACEMILL_HAS_DLIB

TEST_CASE("every op agrees with dlib") { SKIP_UNLESS(false, "libdlib-dev is not installed"); }

#else

#include <dlib/cuda/tensor_tools.h>

#include <map>

namespace facemill::test {
namespace {

namespace tt = dlib::tt;
using Twin = dlib::resizable_tensor;
using Twins = std::vector<Twin>;
using Oracle = std::function<void(Twins&, bool)>;

/// Samples, rows, columns and channels. A matrix has a sample a row.
Shape as_images(const Shape& shape) {
  if (shape.rank() == 2) return {shape[0], 1, 1, shape[1]};
  Shape images{1, 1, 1, 1};
  for (int axis = 0; axis < shape.rank(); ++axis) images[4 - shape.rank() + axis] = shape[axis];
  return images;
}

Index planar_index(const Shape& images, Index i) {
  const Index pixels = images[1] * images[2];
  return (i / images[3] / pixels * images[3] + i % images[3]) * pixels + i / images[3] % pixels;
}

Twin twin_of(const Tensor& tensor) {
  const Shape images = as_images(tensor.shape);
  Twin twin(images[0], images[3], images[1], images[2]);
  for (Index i = 0; i < images.elements(); ++i)
    twin.host()[planar_index(images, i)] = std::isnan(tensor.values[i]) ? 0 : tensor.values[i];
  return twin;
}

std::vector<float> values_of(const Twin& twin, const Shape& shape) {
  std::vector<float> values(twin.size());
  for (Index i = 0; i < shape.elements(); ++i) values[i] = twin.host()[planar_index(as_images(shape), i)];
  return values;
}

/// A matrix for each sample, of `make(i)` for each pixel's index among all.
template <class Label, class Make>
std::vector<dlib::matrix<Label> > label_images(const Twin& like, const Make& make) {
  std::vector<dlib::matrix<Label> > images(like.num_samples(), dlib::matrix<Label>(like.nr(), like.nc()));
  Index i = 0;
  for (auto& image : images)
    for (Label& label : image) label = make(i++);
  return images;
}

/// A tensor of labels or weights, in the order of its pixels.
std::vector<float> by_pixel(const Twin& twin) { return values_of(twin, {twin.nr(), twin.nc(), twin.k()}); }

template <class Loss, class Truth>
void find_loss(Twins& t, const Truth& truth) {
  double loss = 0;
  Loss()(truth.begin(), t[2], t[1], loss);
  t[0] = static_cast<float>(loss);
}

template <std::size_t Channels>
void find_squared_loss(Twins& t) {
  std::vector<std::array<dlib::matrix<float>, Channels> > truth(t[3].num_samples());
  const float* next = t[3].host();
  for (auto& sample : truth) {
    for (auto& plane : sample) {
      plane = dlib::mat(next, t[3].nr(), t[3].nc());
      next += plane.size();
    }
  }
  find_loss<dlib::cpu::compute_loss_mean_squared_per_channel_and_pixel>(t, truth);
  t[1] *= 2;  // dlib's gradient is half the derivative.
}

using Oracles = std::map<std::string, Oracle>;

// The parameters of an oracle: the tensors, and whether to add.
#define CALL (Twins & t, [[maybe_unused]] bool add)

Oracles arithmetic_oracles() {
  const Oracle multiply = [] CALL { tt::multiply(add, t[0], t[1], t[2]); };
  const Oracle multiply_conv = [] CALL { tt::multiply_conv(add, t[0], t[1], t[2]); };
  return {
      // dlib has the first four only for CUDA, so its CPU ops with the same meaning stand in.
      {"set_tensor", [] CALL { t[0] = 3; }},
      {"scale_tensor", [] CALL { t[0] *= 3; }},
      {"add_scaled", [] CALL { tt::add(1, t[0], 3, t[1]); }},
      {"add_cv_to_all_columns", [] CALL { tt::add(2, t[0], 3, t[1]); }},
      {"add", [] CALL { tt::add(t[0], t[1], t[2]); }},
      {"affine_transform of one", [] CALL { tt::affine_transform(t[0], t[1], 2, 3); }},
      {"affine_transform of two", [] CALL { tt::affine_transform(t[0], t[1], t[2], 2, 3, 4); }},
      {"affine_transform of three", [] CALL { tt::affine_transform(t[0], t[1], t[2], t[3], 2, 3, 4, 5); }},
      {"affine_transform_range",
       [] CALL { tt::affine_transform_range(5, 30, t[0], t[1], t[2], t[3], 2, 3, 4); }},
      {"affine_transform of a rectangle",
       [] CALL { tt::affine_transform(dlib::rectangle(2, 1, 6, 4), t[0], t[1], t[2], t[3], 2, 3, 4); }},
      {"affine_transform by element", [] CALL { tt::affine_transform(t[0], t[1], t[2], t[3]); }},
      {"affine_transform_conv", [] CALL { tt::affine_transform_conv(t[0], t[1], t[2], t[3]); }},
      {"multiply", multiply},
      {"multiply by a sample", multiply},
      {"multiply into a sample", multiply},
      {"multiply_conv", multiply_conv},
      {"multiply_conv into channels", multiply_conv},
      {"scale_channels", [] CALL { tt::scale_channels(add, t[0], t[1], t[2]); }},
      {"dot_prods", [] CALL { tt::dot_prods(add, t[0], t[1], t[2]); }},
      {"multiply_zero_padded", [] CALL { tt::multiply_zero_padded(add, t[0], t[1], t[2]); }},
      {"scale_rows", [] CALL { tt::scale_rows(t[0], t[1], t[2]); }},
      {"scale_columns", [] CALL { tt::scale_columns(t[0], t[1], t[2]); }},
      {"scale_rows2", [] CALL { tt::scale_rows2(add ? 1 : 0, t[0], t[1], t[2], t[3], t[4]); }},
      {"scale_rows2 with beta", [] CALL { tt::scale_rows2(3, t[0], t[1], t[2], t[3], t[4]); }},
      {"inverse_norms", [] CALL { tt::inverse_norms(t[0], t[1], 0.5); }},
      {"dot", [] CALL { tt::dot(t[1], t[2], t[0], 1); }},
      {"assign_bias_gradient", [] CALL { tt::assign_bias_gradient(t[0], t[1]); }},
      {"assign_conv_bias_gradient", [] CALL { tt::assign_conv_bias_gradient(t[0], t[1]); }},
  };
}

Oracles curve_oracles() {
  Oracles oracles{
      {"exp", [] CALL { tt::exp(t[0], t[1]); }},
      {"log", [] CALL { tt::log(t[0], t[1]); }},
      {"log10", [] CALL { tt::log10(t[0], t[1]); }},
      {"threshold", [] CALL { tt::threshold(t[0] = t[1], 0.5F); }},
      {"prelu", [] CALL { tt::prelu(t[0], t[1], t[2]); }},
      {"prelu_gradient", [] CALL { tt::prelu_gradient(t[0], t[3], t[2], t[4], t[1]); }},
  };
  enum Takes : std::uint8_t { input, output };
  const auto activation = [&](const std::string& name, auto forward, auto gradient, Takes takes,
                              auto... more) {
    oracles[name] = [=] CALL { forward(t[0], t[1], more...); };
    oracles[name + "_gradient"] = [=] CALL {
      Twin from = t[2];
      if (takes == output) forward(from, t[2], more...);
      gradient(t[0], from, t[1], more...);
    };
  };
  activation("relu", tt::relu, tt::relu_gradient, output);
  activation("leaky_relu", tt::leaky_relu, tt::leaky_relu_gradient, output, 0.25F);
  activation("clipped_relu", tt::clipped_relu, tt::clipped_relu_gradient, output, 1.5F);
  activation("sigmoid", tt::sigmoid, tt::sigmoid_gradient, output);
  activation("tanh", tt::tanh, tt::tanh_gradient, output);
  activation("elu", tt::elu, tt::elu_gradient, output, 1.5F);
  activation("gelu", tt::gelu, tt::gelu_gradient, input);
  activation("mish", tt::mish, tt::mish_gradient, input);
  activation("silu", tt::silu, tt::silu_gradient, input);
  activation("smelu", tt::smelu, tt::smelu_gradient, output, 1.5F);
  return oracles;
}

void batch_norm_gradient(Twins& t, bool relu) {
  Twin out, mean, inverse, running_mean, running_variance;  // NOLINT(readability-isolate-declaration)
  tt::batch_normalize_conv(1e-3, out, mean, inverse, 1, running_mean, running_variance, t[4], t[5], t[6]);
  Twin gradient = t[3];
  if (relu) tt::relu_gradient(gradient, out, gradient);
  tt::batch_normalize_conv_gradient(1e-3, gradient, mean, inverse, t[4], t[5], t[0], t[1], t[2]);
}

Oracles norm_oracles() {
  return {
      {"batch_normalize_conv",
       [] CALL { tt::batch_normalize_conv(1e-3, t[0], t[1], t[2], 0.25, t[3], t[4], t[5], t[6], t[7]); }},
      {"batch_normalize_conv_gradient", [] CALL { batch_norm_gradient(t, false); }},
      {"batch_normalize_conv_gradient after relu", [] CALL { batch_norm_gradient(t, true); }},
      {"layer_normalize", [] CALL { tt::layer_normalize(1e-3, t[0], t[1], t[2], t[3], t[4], t[5]); }},
      {"layer_normalize_gradient",
       [] CALL {
         Twin out, mean, inverse;  // NOLINT(readability-isolate-declaration)
         tt::layer_normalize(1e-3, out, mean, inverse, t[4], t[5], t[5]);
         tt::layer_normalize_gradient(1e-3, t[3], mean, inverse, t[4], t[5], t[0], t[1], t[2]);
       }},
  };
}

/// dlib finds the gradients only of a convolution that it has been set up for.
void convolve(const Twin& in, const Twin& weights, const std::function<void(tt::tensor_conv&)>& use) {
  tt::tensor_conv convolution;
  convolution.setup(in, weights, 1, 2, 0, 1);
  use(convolution);
}

Oracles spatial_oracles() {
  const Oracle resize = [] CALL { tt::resize_bilinear(t[0], t[1]); };
  const auto corner = [](Twin& whole, long rows, long columns) {
    return dlib::alias_tensor(whole.num_samples(), whole.k(), rows, columns)(whole);
  };
  Oracles oracles{
      {"tensor_conv",
       [] CALL { convolve(t[1], t[2], [&](auto& op) { op(false, t[0], t[1], t[2], t[3]); }); }},
      {"get_gradient_for_data",
       [] CALL { convolve(t[0], t[2], [&](auto& op) { op.get_gradient_for_data(add, t[1], t[2], t[0]); }); }},
      {"get_gradient_for_filters",
       [] CALL {
         convolve(t[2], t[0], [&](auto& op) { op.get_gradient_for_filters(false, t[1], t[2], t[0]); });
       }},
      {"resize_bilinear", resize},
      {"resize_bilinear to one pixel", resize},
      {"resize_bilinear_gradient", [] CALL { tt::resize_bilinear_gradient(t[0], t[1]); }},
      {"resize_bilinear with strides",
       [corner] CALL {
         auto out = corner(t[0], 9, 3);
         tt::resize_bilinear(out, 5, 55, corner(t[1], 4, 7), 8, 48);
       }},
      {"resize_bilinear_gradient with strides",
       [corner] CALL {
         auto gradient = corner(t[0], 4, 7);
         tt::resize_bilinear_gradient(gradient, 8, 48, corner(t[1], 9, 3), 5, 55);
       }},
      {"reorg", [] CALL { tt::reorg(t[0], 2, 2, t[1]); }},
      {"reorg_gradient", [] CALL { tt::reorg_gradient(t[0], 2, 2, t[1]); }},
      {"copy_tensor", [] CALL { tt::copy_tensor(add, t[0], t[1].k(), t[1], t[1].k() / 2, t[1].k() / 2); }},
  };
  for (const auto setup : {&tt::pooling::setup_max_pooling, &tt::pooling::setup_avg_pooling}) {
    const std::string name = setup == &tt::pooling::setup_max_pooling ? "max pooling" : "average pooling";
    oracles[name] = [setup] CALL {
      tt::pooling pooling;
      (pooling.*setup)(2, 3, 1, 2, 0, 1);
      pooling(t[0], t[1]);
    };
    oracles[name + " gradient"] = [setup] CALL {
      tt::pooling pooling;
      (pooling.*setup)(2, 3, 1, 2, 0, 1);
      Twin out;
      pooling(out, t[2]);
      pooling.get_gradient(t[1], out, t[2], t[0]);
    };
  }
  return oracles;
}

Oracles learning_oracles() {
  using Weighted = dlib::weighted_label<std::uint16_t>;
  return {
      {"compute_adam_update",
       [] CALL {
         Twin step = t[0];
         step = 0;
         tt::compute_adam_update(5, 30, step, t[1], t[2], 3, 0.5F, 0.1F, 0.9F, 0.999F, t[0], t[3]);
         tt::add(1, t[0], 1, step);
       }},
      {"binary log loss",
       [] CALL {
         const auto label = [labels = by_pixel(t[3]), weights = by_pixel(t[4])](Index i) {
           return labels[i] < 0 ? 0 : (2 * labels[i] - 1) * weights[i];
         };
         find_loss<dlib::cpu::compute_loss_binary_log_per_pixel>(t, label_images<float>(t[2], label));
       }},
      {"multiclass log loss",
       [] CALL {
         const auto label = [labels = by_pixel(t[3])](Index i) { return labels[i] < 0 ? 65535 : labels[i]; };
         find_loss<dlib::cpu::compute_loss_multiclass_log_per_pixel>(
             t, label_images<std::uint16_t>(t[2], label));
       }},
      {"weighted multiclass log loss",
       [] CALL {
         const auto label = [labels = by_pixel(t[3]), weights = by_pixel(t[4])](Index i) {
           return Weighted(static_cast<std::uint16_t>(labels[i]), weights[i]);
         };
         find_loss<dlib::cpu::compute_loss_multiclass_log_per_pixel_weighted>(
             t, label_images<Weighted>(t[2], label));
       }},
      {"mean squared loss", [] CALL { t[3].k() == 3 ? find_squared_loss<3>(t) : find_squared_loss<8>(t); }},
  };
}

#undef CALL

TEST_CASE("every op agrees with dlib") {
  Oracles oracles = arithmetic_oracles();
  for (Oracles more : {curve_oracles(), norm_oracles(), spatial_oracles(), learning_oracles()})
    oracles.merge(more);
  for_each_case([&](const OpCase& op, tensor::Write mode) {
    Twins twins;
    for (const Tensor& tensor : op.tensors) twins.push_back(twin_of(tensor));
    oracles.at(op.name)(twins, mode == tensor::Write::add);
    const std::vector<Tensor> got = run_case(reference(), op);
    for (std::size_t i = 0; i < got.size(); ++i) {
      INFO("tensor ", i);
      CHECK(relative_error(got[i].values, values_of(twins[i], got[i].shape)) <= 2e-5);
    }
  });
}

}  // namespace
}  // namespace facemill::test

#endif
