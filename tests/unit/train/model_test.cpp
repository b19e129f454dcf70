#include <numeric>

#include "engine/import/load.h"
#include "support/backends.h"
#include "train/network/architecture.h"
#include "train/network/export.h"
#include "train/network/import.h"
#include "train/network/learner.h"

namespace facemill::train {
namespace {

using enum Value::Role;
constexpr int batch = 2;

/// Every kind of layer, with values that are read twice. It is shallow, so that a nudge crosses few corners.
Model every_layer() {
  Model model;
  unsigned seed = 0;
  const auto random = [&](Value::Role role, const Shape& shape) {
    return model.add_value(role, test::random_tensor(shape, ++seed, -0.5F, 0.5F));
  };
  const Size full{8, 6};
  const Size half{4, 3};
  const ops::Slide three{.taps = 3, .stride = 2};
  const ops::Slide two{.taps = 2, .stride = 2};
  const ValueId in = model.add_value(computed, {{1, full.height, full.width, 3}, {}});
  const ValueId scaled = model.add_layer(Multiply{}, {in, random(fixed, {1, 1, 1, 3})}, full, 3);
  const ValueId sums = model.add_layer(
      Convolution{{{three, three}}}, {scaled, random(weight, {4, 3, 3, 3}), random(parameter, {4})}, half, 4);
  const ValueId small = model.add_layer(Prelu{}, {sums, random(parameter, {1, 1, 1, 4})}, half, 4);
  const ValueId mean = model.add_layer(Mean{}, {small}, {1, 1}, 4);
  const ValueId gate = model.add_layer(Activation{Activation::Kind::sigmoid}, {mean}, {1, 1}, 4);
  const ValueId gated = model.add_layer(Multiply{}, {small, gate}, half, 4);
  const ValueId spread =
      model.add_layer(Convolution{{{three, two}, 2}, true},
                      {gated, random(weight, {4, 2, 3, 3}), random(parameter, {6})}, full, 6);
  const ValueId resized = model.add_layer(Resizing{}, {gated}, full, 4);
  const ValueId variance = model.add_value(fixed, {{4}, {1, 1, 1, 1}});
  const ValueId normal = model.add_layer(
      BatchNormRelu{},
      {resized, random(parameter, {4}), random(parameter, {4}), random(fixed, {4}), variance}, full, 4);
  const ValueId padded = model.add_layer(Pad{{0, 0, 0, 1}}, {normal}, full, 6);
  const ValueId difference = model.add_layer(Add{-1}, {spread, padded}, full, 6);
  const ValueId pooled = model.add_layer(Pooling{{two, two}}, {difference}, half, 6);
  const ValueId joined = model.add_layer(Concat{}, {pooled, small}, half, 10);
  model.add_layer(Convolution{}, {joined, random(weight, {3, 1, 1, 10})}, half, 3);
  return model;
}

Head logits(int channels) { return {.first_guess = std::vector<float>(channels)}; }

Model small_unet() {
  Random random(1, Random::Use::weights);
  return unet({64, 32}, 2, logits(3), random);
}

Tensor pictures_for(const Learner& learner, const Model& model) {
  Tensor pictures = test::random_tensor(learner.input().shape, 7);
  if (model.values[0].padding > 0)
    for (std::size_t i = 3; i < pictures.values.size(); i += 4) pictures.values[i] = 0;
  return pictures;
}

Tensor run(Backend& backend, Learner& learner, const Tensor& pictures, Learner::Phase phase) {
  backend.upload(Span(learner.input().data, learner.input().elements()), pictures.values);
  learner.forward(phase);
  return tensor::download(backend, learner.output());
}

struct Pass {
  double objective = 0;  ///< A fixed weighted sum of the outputs.
  std::vector<Tensor> gradients;
};

Pass training_pass(Backend& backend, const Model& model, bool backward) {
  Learner learner(backend, model, batch);
  const Tensor output = run(backend, learner, pictures_for(learner, model), Learner::Phase::training);
  const Tensor weights = test::random_tensor(output.shape, 8);
  Pass pass{std::inner_product(output.values.begin(), output.values.end(), weights.values.begin(), 0.0)};
  if (!backward) return pass;
  learner.backward(tensor::upload(backend, weights));
  for (ValueId id = 0; id < std::ssize(model.values); ++id) {
    const bool learned = model.values[id].is_learned();
    pass.gradients.push_back(learned ? tensor::download(backend, learner.gradient(id)) : Tensor{});
  }
  return pass;
}

TEST_CASE("along each tensor's gradient, finite differences give that gradient's length") {
  const Model model = every_layer();
  constexpr float nudge = 5e-4F;
  const std::vector<Tensor> gradients = training_pass(test::reference(), model, true).gradients;
  for (std::size_t id = 0; id < gradients.size(); ++id) {
    const std::vector<float>& gradient = gradients[id].values;
    if (gradient.empty()) continue;
    const float length =
        std::sqrt(std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 0.F));
    const auto objective_at = [&](float distance) {
      Model moved = model;
      for (std::size_t i = 0; i < gradient.size(); ++i)
        moved.values[id].contents[i] += distance * gradient[i] / length;
      return training_pass(test::backends().front(), moved, false).objective;
    };
    INFO("value ", id);
    CHECK(std::fabs((objective_at(nudge) - objective_at(-nudge)) / (2 * nudge) / length - 1) < 0.01);
  }
}

/// Without the padding channels.
std::vector<float> real_channels(const Tensor& output, int channels) {
  std::vector<float> values;
  for (std::size_t i = 0; i < output.values.size(); ++i)
    if (static_cast<Index>(i) % output.shape[3] < channels) values.push_back(output.values[i]);
  return values;
}

Model round_trip(const Model& model) {
  return import_model(net::load_graph(export_onnx(model), "model.onnx", net::InputLayout::nhwc),
                      model.size_of(0), 0);
}

TEST_CASE("every back end finds the reference's gradients") {
  for (const Model& model : {every_layer(), small_unet()}) {
    const std::vector<Tensor> want = training_pass(test::reference(), model, true).gradients;
    for (Backend& backend : test::backends()) {
      const std::vector<Tensor> got = training_pass(backend, model, true).gradients;
      for (std::size_t id = 0; id < got.size(); ++id) {
        INFO(test::name(backend), ", value ", id);
        CHECK(test::relative_error(got[id].values, want[id].values) < 2e-3);
      }
    }
  }
}

TEST_CASE("an exported model, read back, computes the same") {
  Backend& backend = test::backends().front();
  for (const Model& model : {every_layer(), small_unet()}) {
    Learner learner(backend, model, batch);
    const Tensor pictures = pictures_for(learner, model);
    for (int i = 0; i < 3; ++i) run(backend, learner, pictures, Learner::Phase::training);
    const Tensor want = run(backend, learner, pictures, Learner::Phase::evaluation);

    Learner again(backend, round_trip(learner.model()), batch);
    const Tensor got =
        run(backend, again, {again.input().shape, real_channels(pictures, 3)}, Learner::Phase::evaluation);
    CHECK(test::relative_error(got.values, real_channels(want, 3)) < 1e-5);
  }
}

TEST_CASE("a head is kept only if it has the right channels, and logits reach the input's size") {
  Random random(2, Random::Use::weights);
  const Model base = round_trip(small_unet());
  Model same = base;
  fit_head(same, logits(3), random);
  CHECK(export_onnx(same) == export_onnx(base));

  for (Model model : {base, every_layer()}) {
    const std::vector<float> first_weights = model.values[1].contents;
    fit_head(model, logits(6), random);
    CHECK(model.values[1].contents == first_weights);
    const Model exported = round_trip(model);
    CHECK(exported.values[exported.output()].channels() == 6);
    CHECK(exported.size_of(exported.output()) == model.size_of(0));
  }
}

TEST_CASE("a state is restored whole, or not at all") {
  Learner learner(test::reference(), every_layer(), 1);
  std::vector<float> state = test::random_tensor({std::ssize(learner.state())}, 3).values;
  CHECK(learner.restore(state));
  CHECK_FALSE(learner.restore(std::vector<float>(state.size() + 1)));
  CHECK(learner.state() == state);
}

}  // namespace
}  // namespace facemill::train
