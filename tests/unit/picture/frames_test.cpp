#include "vision/picture/frames.h"

#include <array>

#include "picture/helpers.h"

namespace facemill::picture {
namespace {

/// Noise, in rows that are longer than the picture.
Samples noise(Size size, const YuvFormat& format) {
  Yuv yuv{size, format};
  const auto planes = std::make_shared<std::array<Image, 3>>();
  for (int i = 0; i < 3; ++i) {
    const auto [width, height] = yuv.size_of(i);
    planes->at(i) = test::random_image({width + 3, height}, {1, format.type()}, i);
    const Pixels& plane = yuv.planes[i] = planes->at(i).pixels;
    for (Index k = 0; format.depth > 8 && k < plane.size.area(); ++k)
      plane.row<std::uint16_t>(0)[k] >>= 16 - format.depth;
  }
  return {yuv, planes};
}

Picture picture_of(Backend& backend, const StoredFrame& frame) {
  return pictures_of(backend, {&frame, 1}).front();
}

TEST_CASE("every back end makes the same pictures and greys of a frame") {
  for (const YuvFormat& format :
       {YuvFormat{}, YuvFormat{.y_shift = 0, .full_range = true},
        YuvFormat{.depth = 10, .x_shift = 0, .y_shift = 0}, YuvFormat{.x_shift = 2}}) {
    const Transfer transfer = format.depth > 8 ? Transfer::hlg : Transfer::ordinary;
    const StoredFrame frame{noise({67, 35}, format), 6, transfer};
    const Image made = test::made_everywhere([&](Backend& backend) { return picture_of(backend, frame); });
    CHECK(made.pixels.size == Size{35, 67});
    for (const int side : {67, 34, 20})
      test::made_everywhere([&](Backend& backend) { return backend.upload(grey_of(backend, frame, side)); },
                            0);
  }
}

TEST_CASE("BT.709's red in 10 bits is 250, 409, 960, and comes back") {
  const Image red = Image::allocate({2, 2}, {3, DataType::u16});
  for (int i = 0; i < 12; ++i) red.pixels.row<std::uint16_t>(0)[i] = i % 3 == 0 ? 65'535 : 0;
  for (Backend& backend : test::backends()) {
    const EditedFrame frame{noise({2, 2}, {.depth = 10, .red = 0.2126F, .blue = 0.0722F}),
                            backend.upload(red)};
    const Samples made = samples_of(backend, {&frame, 1}).front();
    const auto& [y, cb, cr] = made.yuv.planes;
    CHECK(std::array{y.load(1, 1, 0), cb.load(0, 0, 0), cr.load(0, 0, 0)} == std::array{250.F, 409.F, 960.F});
    CHECK(test::largest_difference(test::fetch(backend, picture_of(backend, {made})), red) < 80);
  }
}

TEST_CASE("only the blocks of a turned frame that have changed get new samples") {
  const Samples original = noise({20, 12}, {});
  const Image mask = Image::allocate({12, 20}, {1});
  std::fill_n(mask.pixels.row(0), mask.pixels.bytes(), 0);
  mask.pixels.row(17)[1] = 1;  // Stored at (17, 10).
  for (Backend& backend : test::backends()) {
    const EditedFrame frame{original, empty_mask(backend, {12, 20}), backend.upload(mask), 6};
    const Samples samples = samples_of(backend, {&frame, 1}).front();
    const Yuv& made = samples.yuv;
    for (int i = 0; i < 20 * 12; ++i) {
      const auto [y, x] = std::div(i, 20);
      const bool is_black = x >= 16 && y >= 8;
      CHECK(made.planes[0].load(x, y, 0) == (is_black ? 16 : original.yuv.planes[0].load(x, y, 0)));
      CHECK(made.planes[2].load(x / 2, y / 2, 0) ==
            (is_black ? 128 : original.yuv.planes[2].load(x / 2, y / 2, 0)));
    }
  }
}

}  // namespace
}  // namespace facemill::picture
