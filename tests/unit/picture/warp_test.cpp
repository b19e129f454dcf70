#include <random>

#include "core/boxes.h"
#include "ops/picture/warp.h"
#include "picture/helpers.h"

namespace facemill::test {
namespace {

using ops::Border;
using ops::Filter;
using picture::Layer;

constexpr PixelFormat grey_floats{1, DataType::f32};
constexpr std::array all_filters{Filter::nearest, Filter::box, Filter::bilinear, Filter::bicubic,
                                 Filter::lanczos};
constexpr std::array all_borders{Border::edge, Border::mirror, Border::fill, Border::skip};

Image row_of(const std::vector<float>& values, PixelFormat format = grey_floats) {
  return image_from({static_cast<int>(values.size()) / format.channels, 1}, format,
                    [&](int x, int, int c) { return values[x * format.channels + c]; });
}

std::vector<float> resized_row(const std::vector<float>& values, int width, Filter filter) {
  const Image row = row_of(values);
  const Layer layer{reference().upload(row), Affine::stretching({width, 1}, row.pixels.size), filter,
                    Border::skip};
  return values_of(rendered(reference(), {layer, {width, 1}, grey_floats}));
}

/// Turns and scales about the middles of two pictures.
Affine random_similarity(std::mt19937& random, Size from, Size to, float least, float most) {
  const float scale = std::uniform_real_distribution(least, most)(random);
  return Affine::translation(frame_of(to).centre()) *
         Affine::rotation(std::uniform_real_distribution(-3.14F, 3.14F)(random)) *
         Affine::scaling(scale, scale) * Affine::translation(frame_of(from).centre() * -1);
}

TEST_CASE("a resize gives Pillow's numbers") {
  const std::vector<float> row{0, 1, 0, 0, 0.5F, 1, 1, 0};
  CHECK(relative_error(resized_row(row, 3, Filter::nearest), std::vector<float>{1, 0.50000F, 1}) < 1e-5);
  CHECK(relative_error(resized_row(row, 3, Filter::box), std::vector<float>{0.33333F, 0.25000F, 0.66667F}) <
        1e-5);
  CHECK(relative_error(resized_row(row, 3, Filter::bilinear),
                       std::vector<float>{0.39474F, 0.36905F, 0.67105F}) < 1e-5);
  CHECK(relative_error(resized_row(row, 3, Filter::bicubic),
                       std::vector<float>{0.36511F, 0.37216F, 0.69184F}) < 1e-5);
  CHECK(relative_error(resized_row(row, 3, Filter::lanczos),
                       std::vector<float>{0.32164F, 0.40218F, 0.70898F}) < 1e-5);
  CHECK(relative_error(resized_row(row, 11, Filter::bicubic),
                       std::vector<float>{-0.05610F, 0.65206F, 0.79522F, -0.02120F, -0.05388F, 0.21875F,
                                          0.62361F, 0.98763F, 1.09121F, 0.58401F, -0.05610F}) < 1e-5);
}

TEST_CASE("each border shows what it says") {
  const auto shifted = [](Border border) {
    const Layer layer{reference().upload(row_of({1, 2, 3})),
                      Affine::translation({-3, 0}),
                      Filter::bilinear,
                      border,
                      {9, 9, 9, 1}};
    return values_of(rendered(reference(), {layer, {9, 1}, grey_floats}));
  };
  CHECK(shifted(Border::edge) == std::vector<float>{1, 1, 1, 1, 2, 3, 3, 3, 3});
  CHECK(shifted(Border::mirror) == std::vector<float>{2, 3, 2, 1, 2, 3, 2, 1, 2});
  CHECK(shifted(Border::fill) == std::vector<float>{9, 9, 9, 1, 2, 3, 9, 9, 9});
  CHECK(shifted(Border::skip) == std::vector<float>{9, 9, 9, 1, 2, 3, 9, 9, 9});
}

TEST_CASE("colour under transparent pixels does not bleed") {
  const Image source = row_of({255, 0, 0, 255, 0, 255, 0, 0}, {4});
  const Image got = made_everywhere([&](Backend& backend) {
    const picture::Rendering half{
        {backend.upload(source), Affine::stretching({1, 1}, {2, 1}), Filter::box}, {1, 1}, {4}};
    return picture::render(backend, {&half, 1}).front();
  });
  CHECK(values_of(got) == std::vector<float>{255, 0, 0, 128});
}

TEST_CASE("a plain copy is exact in every format") {
  for (const DataType type : {DataType::u8, DataType::u16}) {
    for (const int channels : {1, 2, 3, 4}) {
      const PixelFormat format{channels, type};
      const Image noise = random_image({23, 9}, format, 1);
      const Image source = image_from(
          {23, 9}, format, [&](int x, int y, int c) { return std::max(1.F, noise.pixels.load(x, y, c)); });
      for (Backend& backend : backends()) {
        INFO(name(backend), " ", channels);
        CHECK(largest_difference(rendered(backend, {Layer::exact(backend.upload(source)), {23, 9}, format}),
                                 source) == 0);
      }
    }
  }
}

TEST_CASE("normalising orders, scales and pads the channels") {
  const Image source = row_of({255, 51, 0, 255, 0, 0, 0, 0}, {4});
  const auto numbers = [&](Backend& backend, int channels, ops::Normalisation normalisation) {
    const Guarded out(backend, nans({2 * channels}));
    const Picture picture = backend.upload(source);
    backend.run(ops::Warp{.target = {out.data(), {2, 1}, {channels, DataType::f32}},
                          .source = picture.pixels,
                          .normalise = true,
                          .normalisation = normalisation});
    CHECK(out.guards_intact());
    return out.download().values;
  };
  using Order = ops::Normalisation::Order;
  for (Backend& backend : backends()) {
    INFO(name(backend));
    CHECK(relative_error(numbers(backend, 4, {Order::bgr, {1, 10, 100}, {1, 2, 3}}),
                         std::vector<float>{1, 4, 103, 0, 2, 12, 103, 0}) < 1e-6);
    CHECK(relative_error(numbers(backend, 3, {.planar = true}), std::vector<float>{1, 1, 0.2F, 1, 0, 1}) <
          1e-6);
    CHECK(relative_error(numbers(backend, 1, {Order::grey}), std::vector<float>{0.299F + 0.2F * 0.587F, 1}) <
          1e-6);
  }
}

TEST_CASE("random warps agree on every back end, and write only their target") {
  const std::array<Affine, 3> quarter_turns{
      {{0, -1, 20, 1, 0, -3}, {-1, 0, 25, 0, -1, 18}, {0, 1, 2, -1, 0, 30}}};
  std::mt19937 random(7);
  for (unsigned round = 0; round < 120; ++round) {
    const auto side = [&] { return static_cast<int>(random() % 40) + 1; };
    const PixelFormat format{static_cast<int>(random() % 4) + 1,
                             round % 7 == 0 ? DataType::u16 : DataType::u8};
    const Image source = random_image({side(), side()}, format, round);
    const Image blank = random_image({side(), side()}, {format.colour_channels(), format.type}, 0);
    const Size size = blank.pixels.size;
    ops::Warp warp{.target = blank.pixels,
                   .source = source.pixels,
                   .to_source = random_similarity(random, size, source.pixels.size, 0.3F, 3),
                   // Which pixel a hard-edged filter takes at a tie is a matter of rounding.
                   .filter = all_filters[2 + round % 3],
                   .border = all_borders[round % 4],
                   .fill = {0.2F, 0.4F, 0.6F, 1}};
    if (round % 5 == 0) warp.to_source = Affine::stretching(size, source.pixels.size);
    if (round % 5 == 1) warp.to_source = quarter_turns[round % 3];
    if (round % 5 == 2)
      warp.to_source = quarter_turns[round % 3] * Affine::scaling(2.5F, round % 2 == 0 ? 2.25F : -2.25F);
    reference().run(warp);
    for (Backend& backend : backends()) {
      INFO(name(backend), " round ", round);
      const GuardedImage in(backend, source);
      const GuardedImage out(backend, random_image(size, blank.pixels.format, 1));
      warp.source = in.pixels();
      warp.target = out.pixels();
      backend.run(warp);
      CHECK(largest_difference(out.download(), blank) <= format.full_scale() / 255);
      CHECK(out.guards_intact());
    }
  }
}

TEST_CASE("warps with thousands of taps a pixel agree on every back end") {
  for (int round = 0; round < 8; ++round) {
    const PixelFormat format{round % 4 + 1};
    const Image source = random_image({300, 200}, format, round);
    const auto step = static_cast<float>(9 + 11 * round);
    made_everywhere([&](Backend& backend) {
      const picture::Rendering small{
          {backend.upload(source), Affine::rotation(0.3F) * Affine::scaling(step, 7), Filter::bilinear,
           all_borders[round / 2]},
          {5, 3},
          format};
      return picture::render(backend, {&small, 1}).front();
    });
  }
}

TEST_CASE("any warp keeps a flat picture flat") {
  std::mt19937 random(11);
  const Picture flat = reference().upload(
      image_from({13, 7}, {}, [](int, int, int c) { return 50.F + 70.F * static_cast<float>(c); }));
  const Image want =
      image_from({9, 9}, {}, [](int, int, int c) { return 50.F + 70.F * static_cast<float>(c); });
  for (int round = 0; round < 40; ++round) {
    const Layer layer{flat, random_similarity(random, {9, 9}, {13, 7}, 0.1F, 6), all_filters[round % 5],
                      all_borders[round % 2]};
    CHECK(largest_difference(rendered(reference(), {layer, {9, 9}}), want) == 0);
  }
}

TEST_CASE("a warp and its inverse bring a smooth picture back") {
  std::mt19937 random(3);
  const auto waves = [](int x, int y, int) {
    return 0.5F + 0.4F * std::sin(0.21F * static_cast<float>(x)) * std::cos(0.17F * static_cast<float>(y));
  };
  const Image source = image_from({48, 48}, grey_floats, waves);
  const Image middle =
      image_from({16, 16}, grey_floats, [&](int x, int y, int) { return waves(x + 16, y + 16, 0); });
  for (int round = 0; round < 20; ++round) {
    const Affine forth = random_similarity(random, {48, 48}, {64, 64}, 0.6F, 2);
    const Filter filter = round % 2 == 0 ? Filter::bicubic : Filter::lanczos;
    const Point corner = (forth.inverse() * forth)({47, 47});
    CHECK(length(corner - Point{47, 47}) < 1e-3);
    for (Backend& backend : backends()) {
      INFO(name(backend), " round ", round);
      const Image there =
          rendered(backend, {{backend.upload(source), forth.inverse(), filter}, {64, 64}, grey_floats});
      const Layer back{backend.upload(there), forth * Affine::translation({16, 16}), filter};
      CHECK(largest_difference(rendered(backend, {back, {16, 16}, grey_floats}), middle) < 1.5 / 255);
    }
  }
}

TEST_CASE("one-pixel stripes shrunk about 8 times are flat grey at any angle") {
  std::mt19937 random(5);
  const Image stripes = image_from({160, 160}, {1}, [](int x, int, int) { return x % 2 == 0 ? 0.F : 255.F; });
  const Image grey = image_from({8, 8}, {1}, [](int, int, int) { return 128.F; });
  for (int round = 0; round < 10; ++round) {
    const Affine to_stripes = random_similarity(random, {8, 8}, {160, 160}, 7, 9);
    for (Backend& backend : backends()) {
      CHECK(largest_difference(
                rendered(backend, {{backend.upload(stripes), to_stripes, Filter::bicubic}, {8, 8}, {1}}),
                grey) <= 1);
    }
  }
}

TEST_CASE("every EXIF orientation turns upright") {
  // What a camera stores of the upright rows "1 2 3" and "4 5 6".
  const std::vector<std::vector<float>> stored{{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                               {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {3, 6, 2, 5, 1, 4},
                                               {6, 3, 5, 2, 4, 1}, {4, 1, 5, 2, 6, 3}};
  const auto image_of = [&](int orientation) {
    const Size size = orientation < 5 ? Size{3, 2} : Size{2, 3};
    return image_from(size, {3, DataType::u16}, [&](int x, int y, int c) {
      return 1000 * stored[orientation - 1][y * size.width + x] + static_cast<float>(c);
    });
  };
  for (Backend& backend : backends()) {
    std::vector<picture::StoredPicture> pictures;
    for (int orientation = 1; orientation <= 8; ++orientation)
      pictures.push_back({backend.upload(image_of(orientation)), orientation});
    for (const Image& image : backend.download(picture::upright(backend, pictures))) {
      CHECK(largest_difference(image, image_of(1)) == 0);
    }
  }
}

}  // namespace
}  // namespace facemill::test
