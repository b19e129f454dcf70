#include <algorithm>

#include "ops/face/face_jobs.h"
#include "support/backends.h"

namespace facemill::ops {
namespace {

using doctest::Approx;
using Coding = AnchorGrid::Coding;

Tensor flat(std::vector<float> values) { return {{static_cast<Index>(values.size())}, std::move(values)}; }

/// `count` numbers that are 0 but for `values`, which start at `first` and lie `step` apart.
Tensor sparse(Index count, Index first, const std::vector<float>& values, Index step = 1) {
  Tensor tensor = Tensor::zeros({count});
  for (std::size_t i = 0; i < values.size(); ++i)
    tensor.values[first + static_cast<Index>(i) * step] = values[i];
  return tensor;
}

/// The one candidate in a grid of 3 x 2 cells of 8 pixels.
Candidate decode(Backend& backend, Coding coding, int anchors, const std::array<Tensor, 4>& outputs) {
  const test::Guarded scores{backend, outputs[0]}, boxes{backend, outputs[1]}, points{backend, outputs[2]},
      extra{backend, outputs[3]};
  const Buffer list = backend.allocate(sizeof(Candidate));
  const Buffer count = backend.upload(std::vector{0});
  backend.run(FindCandidates{
      {coding, {3, 2}, anchors, 8, scores.floats(), boxes.floats(), points.floats(), extra.floats()},
      0.55F,
      7,
      static_cast<Candidate*>(list.get()),
      static_cast<int*>(count.get()),
      1});
  REQUIRE(backend.download(static_cast<int*>(count.get()), 1)[0] == 1);
  return backend.download(static_cast<Candidate*>(list.get()), 1)[0];
}

void check(const Candidate& found, float score, const Box& box, Point last) {
  CHECK(found.job == 7);
  CHECK(found.score == Approx(score));
  CHECK(length(found.box.centre() - box.centre()) < 1e-4);
  CHECK(found.box.width == Approx(box.width));
  CHECK(found.box.height == Approx(box.height));
  CHECK(length(found.points[4] - last) < 1e-4);
}

TEST_CASE("each detector's coding, worked by hand for the cell in column 2 of row 1") {
  const float two = std::log(2.F);
  for (Backend& backend : test::backends()) {
    INFO(test::name(backend));
    check(decode(backend, Coding::yunet, 1,
                 {sparse(6, 4, {NAN, 0.9F}), sparse(24, 20, {0.5F, 0.25F, two, 2 * two}),
                  sparse(60, 58, {1, 2}), sparse(6, 4, {1, 0.4F})}),
          0.6F, {12, -6, 16, 32}, {24, 24});
    check(decode(
              backend, Coding::scrfd, 2,
              {sparse(12, 11, {0.8F}), sparse(48, 44, {1, 0.5F, 2, 3}), sparse(120, 118, {1, 2}), flat({0})}),
          0.8F, {8, 4, 24, 28}, {24, 24});
    check(decode(backend, Coding::blazeface, 1,
                 {sparse(6, 5, {2 * two}), sparse(96, 80, {1, 2, 10, 12, -5, 0, 5, 0, 0, 0, 0, 6}), flat({0}),
                  flat({0})}),
          0.8F, {16, 8, 10, 12}, {24, 18});
    check(decode(backend, Coding::centerface, 1,
                 {sparse(6, 5, {0.7F}), sparse(12, 5, {2 * two, two}, 6), sparse(60, 53, {0.75F, 0.5F}, 6),
                  sparse(12, 5, {0.5F, 0}, 6)}),
          0.7F, {12, 0, 16, 32}, {20, 24});
  }
}

TEST_CASE("candidates beyond the list's capacity are counted but not written") {
  for (Backend& backend : test::backends()) {
    const test::Guarded ones{backend, flat(std::vector<float>(10000, 1))};
    const std::vector<Candidate> room(10);
    const test::GuardedBytes list(backend, room.data(), sizeof(Candidate) * room.size());
    const Buffer count = backend.upload(std::vector{0});
    const float* values = ones.floats();
    backend.run(FindCandidates{{Coding::yunet, {40, 25}, 1, 8, values, values, values, values},
                               0.5F,
                               0,
                               static_cast<Candidate*>(list.data()),
                               static_cast<int*>(count.get()),
                               10});
    CHECK(backend.download(static_cast<int*>(count.get()), 1)[0] == 1000);
    CHECK(list.guards_intact());
  }
}

TEST_CASE("a peak is found between cells, and at an edge") {
  Tensor maps = Tensor::zeros({2, 12, 16});
  for (int y = 0; y < 12; ++y) {
    for (int x = 0; x < 16; ++x) {
      const Point away = Point{static_cast<float>(x), static_cast<float>(y)} - Point{9.3F, 4.8F};
      maps.values[y * 16 + x] = std::exp(-dot(away, away) / 4.5F);
    }
  }
  maps.values.back() = 1;
  for (Backend& backend : test::backends()) {
    const test::Guarded in{backend, maps}, out{backend, test::nans({4})};
    backend.run(FindPeaks{{in.floats(), {16, 12}, 2}, static_cast<Point*>(out.data())});
    CHECK(test::relative_error(out.download().values, std::array{9.3F, 4.8F, 15.F, 11.F}) < 0.002);
  }
}

TEST_CASE("class maps become coverage, numbers and selections") {
  for (Backend& backend : test::backends()) {
    INFO(test::name(backend));
    const test::Guarded logits{backend, flat({0, std::log(3.F), 0, 0, 0, 1000})};
    const Maps maps{logits.floats(), {2, 1}, 3, false};
    ClassBits second;
    second.set(1);
    const auto blank = [&](int width) {
      Image image = Image::allocate({width, 1}, {1, DataType::u8});
      std::fill_n(image.pixels.row(0), width, 9);
      return test::GuardedImage(backend, image);
    };

    const test::GuardedImage coverage = blank(2);
    backend.run(ClassCoverage{coverage.pixels().row(0), maps, true, second});
    CHECK(test::values_of(coverage.download()) == std::vector<float>{153, 0});
    backend.run(ClassCoverage{coverage.pixels().row(0), {logits.floats(), {2, 1}, 1}, true, second});
    CHECK(test::values_of(coverage.download()) == std::vector<float>{128, 191});

    const test::GuardedImage mask = blank(6);
    const Buffer numbers = backend.upload(std::vector<std::uint8_t>{0, 1, 200});
    backend.run(PickClass{mask.pixels(),
                          {0, 0, 6, 1},
                          maps,
                          {0.5F, 0, -0.75F, 0, 1, 0},
                          0,
                          static_cast<std::uint8_t*>(numbers.get())});
    CHECK(test::values_of(mask.download()) == std::vector<float>{9, 1, 200, 200, 200, 9});
    backend.run(SelectClasses{mask.pixels(), second});
    CHECK(test::values_of(mask.download()) == std::vector<float>{0, 255, 0, 0, 0, 0});
    CHECK(mask.guards_intact());
  }
}

TEST_CASE("sharpness is 0 when flat, 1 for a hard edge, and the root of 1 / width for a ramp") {
  constexpr int side = 16;
  Tensor patches = Tensor::zeros({3, side, side});
  for (int i = 0; i < side * side; ++i) {
    patches.values[side * side + i] = i % side < 8 ? 0 : 1;
    const int row = i / side;
    patches.values[2 * side * side + i] = std::clamp(static_cast<float>(row - 6) / 4, 0.F, 1.F);
  }
  for (Backend& backend : test::backends()) {
    const test::Guarded in{backend, patches}, columns{backend, test::nans({3, side - 2, 5})},
        out{backend, test::nans({3, 3})};
    backend.run(ColumnDetail{in.floats(), side, 3, static_cast<Detail*>(columns.data())});
    backend.run(Sharpness{static_cast<Detail*>(columns.data()), side, 3, static_cast<Clarity*>(out.data())});
    const std::array expected{0.F, 0.F, 0.F, 1.F, 1.F, 0.5F, 0.5F, 1.F, 5.F / 14};
    CHECK(test::relative_error(out.download().values, expected) < 1e-3);
    CHECK(columns.guards_intact());
  }
}

}  // namespace
}  // namespace facemill::ops
