#include <map>

#include "support/backends.h"
#include "train/objective.h"

namespace facemill::train {
namespace {

constexpr Size side{32, 32};

/// Red on the image's left, with class 1, and blue on its right, with class 2.
Sample two_halves(Backend& backend) {
  const auto left = [](int x) { return x < side.width / 2; };
  const Image picture =
      test::image_from(side, {}, [&](int x, int /*y*/, int c) { return c == (left(x) ? 0 : 2) ? 255 : 0; });
  const Image mask =
      test::image_from(side, {1}, [&](int x, int /*y*/, int /*c*/) { return left(x) ? 1 : 2; });
  return {.picture = backend.upload(picture), .mask = backend.upload(mask), .points = {{8, 12}, {23, 18}}};
}

/// With an output of zeros, the gradient is lowest where the answer should be highest.
Tensor gradient_at_zero(Backend& backend, Objective& objective, const Shape& shape,
                        std::span<const Example> examples) {
  const tensor::Array gradient = tensor::allocate(backend, shape);
  objective.find_loss({tensor::allocate(backend, {}), gradient}, tensor::zeros(backend, shape), examples);
  return tensor::download(backend, gradient);
}

TEST_CASE("sides are paired by name") {
  CHECK(class_partners({"background", "l_eye", "ear_r", "r_eye", "neck_l", "l_lip", "u_lip"}) ==
        Partners{0, 3, 2, 1, 4, 5, 6});
  CHECK(class_partners({"bright", "leftEye", "Right eye", "hand-l", "hand-r"}) == Partners{0, 2, 1, 4, 3});
  CHECK_FALSE(class_partners({"background", "left_eye"}));
  CHECK_FALSE(class_partners({"background", "l_eye"}));
}

TEST_CASE("five points are paired only if they lie like a face's") {
  const Sample face{.points = {{38, 52}, {74, 52}, {56, 72}, {42, 92}, {71, 92}}};
  CHECK(point_partners({&face, 1}) == Partners{1, 0, 2, 4, 3});
  const Sample eye_corners{.points = {{84, 52}, {66, 52}, {28, 52}, {46, 52}, {56, 80}}};
  CHECK_FALSE(point_partners({&eye_corners, 1}));
}

TEST_CASE("labels move with their pixels, and change sides in a mirror") {
  const LabelledSet labelled{.classes = {"background", "r_cheek", "l_cheek"},
                             .pictures = {{.class_pixels = {0, 1, 1}}}};
  const Settings settings{.batch = 8, .paste = 0.5F};
  for (Backend& backend : test::backends()) {
    INFO(test::name(backend));
    const DataSet data{.input = side, .samples = {two_halves(backend)}};
    const std::vector<Example> examples = BatchSampler(labelled, data, settings, true).examples(1);
    const tensor::Array input = tensor::allocate(backend, {settings.batch, side.height, side.width, 3});
    write_inputs(backend, input, examples, data, {});
    const std::vector<float> colours = tensor::download(backend, input).values;
    const auto objective = make_objective(backend, labelled, side, {0, 2, 1}, settings);
    const std::vector<float> slopes = gradient_at_zero(backend, *objective, input.shape, examples).values;

    std::map<bool, int> marked;  // By whether the example is mirrored.
    int wrong = 0;
    for (std::size_t i = 0; i < colours.size(); i += 3) {
      const float redness = colours[i] - colours[i + 2];
      if (slopes[i] == 0 || std::fabs(redness) < 0.3F) continue;
      const bool mirrored = examples[i / 3 / side.area()].mirrored;
      ++marked[mirrored];
      wrong += slopes[i + ((redness > 0) != mirrored ? 1 : 2)] < 0 ? 0 : 1;
    }
    CHECK(wrong == 0);
    CHECK(marked[false] > 500);
    CHECK(marked[true] > 500);
  }
}

TEST_CASE("a mirrored point peaks in its partner's map") {
  for (Backend& backend : test::backends()) {
    INFO(test::name(backend));
    const Sample sample = two_halves(backend);
    const Example mirrored{{&sample, {-1, 0, 31, 0, 1, 0}, true}};
    const auto objective = make_objective(backend, {.points = 2}, side, {1, 0}, {});
    const Tensor slopes = gradient_at_zero(backend, *objective, {1, 32, 32, 2}, {&mirrored, 1});
    const float at_peak = -2 / static_cast<float>(slopes.shape.elements());
    CHECK(slopes.values[(18 * 32 + 8) * 2] == doctest::Approx(at_peak).scale(0));
    CHECK(slopes.values[(12 * 32 + 23) * 2 + 1] == doctest::Approx(at_peak).scale(0));
  }
}

TEST_CASE("F1 is the mean over the classes that occur") {
  for (Backend& backend : test::backends()) {
    INFO(test::name(backend));
    const Sample sample = two_halves(backend);
    const Example example{{&sample}};
    const auto objective =
        make_objective(backend, {.classes = {"background", "a", "b", "absent"}}, side, {}, {});
    Tensor always_a = Tensor::zeros({1, 32, 32, 4});
    for (std::size_t i = 1; i < always_a.values.size(); i += 4) always_a.values[i] = 1;
    objective->tally(tensor::upload(backend, always_a), {&example, 1});
    CHECK(objective->take_score().f1 == doctest::Approx((2.0 / 3 + 0) / 2));
  }
}

TEST_CASE("patches come only from training pictures, and bring a rare class to others") {
  Backend& backend = test::reference();
  LabelledSet labelled{.classes = {"background", "common", "rare"}};
  DataSet data{.input = side};
  for (int i = 0; i < 20; ++i) {
    labelled.pictures.push_back({.class_pixels = {0, 1, i < 2 ? 1 : 0}});
    data.samples.push_back(two_halves(backend));
    data.samples.back().source = i;
  }
  const Settings settings{.batch = 200, .paste = 1, .validation = 0.25F};
  BatchSampler sampler(labelled, data, settings, false);
  for (const Example& example : sampler.examples(1)) {
    REQUIRE(example.patches.size() == 2);
    CHECK((example.patches[1].stencil.label == 2 && example.patches[1].sample->source < 2));
    for (const Example& held_out : sampler.validation())
      CHECK((held_out.sample != example.patches[0].sample && held_out.sample != example.patches[1].sample));
  }

  // The blue half, moved over the red one.
  const Sample& sample = data.samples.front();
  const Example pasted{{&sample},
                       {{.sample = &sample,
                         .to_sample = Affine::translation({16, 0}),
                         .stencil = {sample.mask.pixels, {}, 2}}}};
  const tensor::Array input = tensor::allocate(backend, {1, side.height, side.width, 3});
  write_inputs(backend, input, {&pasted, 1}, data, {});
  const std::vector<float> colours = tensor::download(backend, input).values;
  const std::vector<float> slopes =
      gradient_at_zero(backend, *make_objective(backend, labelled, side, {}, settings), input.shape,
                       {&pasted, 1})
          .values;
  int blue_and_rare = 0;
  for (std::size_t i = 2; i < colours.size(); i += 3)
    blue_and_rare += colours[i] > 0.99F && slopes[i] < 0 ? 1 : 0;
  CHECK(blue_and_rare == side.area());
}

TEST_CASE("training never sees the validation pictures, and sees rare classes more often") {
  LabelledSet labelled{.classes = {"background", "hat"}};
  DataSet data{.input = side};
  for (int i = 0; i < 40; ++i) {
    labelled.pictures.push_back({.class_pixels = {1, i < 4 ? 1 : 0}});
    data.samples.push_back({.source = i});
  }
  const Settings settings{.batch = 10, .validation = 0.25F};
  BatchSampler sampler(labelled, data, settings, false);
  std::map<int, int> shown;
  for (int step = 1; step <= 100; ++step)
    for (const Example& example : sampler.examples(step)) ++shown[example.sample->source];
  CHECK(sampler.validation().size() == 10);
  CHECK(shown.size() == 30);
  for (const Example& example : sampler.validation()) CHECK_FALSE(shown.contains(example.sample->source));
  CHECK(shown.begin()->second == doctest::Approx(2 * shown.rbegin()->second).epsilon(0.1));
}

}  // namespace
}  // namespace facemill::train
