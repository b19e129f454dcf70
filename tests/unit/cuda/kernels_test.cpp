// The corners of the resampling kernels and of ragged launches. tests/unit/backend covers the layers.
#include "gpu.h"
#include "ops/convert.h"
#include "ops/picture/warp.h"

namespace facemill {
namespace {

struct WarpCase {
  Size source;
  Size target;
  Affine to_source;
};

std::vector<WarpCase> warp_cases() {
  const auto stretch = [](Size source, Size target) {
    return WarpCase{source, target, Affine::stretching(target, source)};
  };
  return {
      {{37, 21}, {64, 32}, {}},
      {{64, 20}, {40, 30}, Affine::translation({-3, -5})},
      {{50, 20}, {13, 7}, Affine::translation({41, 2})},
      {{45, 38}, {40, 52}, {0, -1, 47, 1, 0, -1}},
      {{0, 0}, {8, 3}, {}},
      {{0, 0}, {8, 3}, Affine::scaling(2, 2)},
      stretch({1, 1}, {8, 3}),
      stretch({701, 53}, {300, 19}),
      stretch({1024, 130}, {44, 5}),
      stretch({1104, 150}, {561, 77}),
      stretch({23, 17}, {261, 40}),
      stretch({1500, 9}, {4, 2}),
      {{90, 70}, {48, 40}, {3.3F, 0, -30.2F, 0, 2.7F, -20.9F}},
      {{30, 20}, {160, 12}, {0.7F, 0, -100.1F, 0, 1.3F, 40.2F}},
      {{45, 38},
       {70, 67},
       Affine::translation({20, -9}) * Affine::rotation(0.7F) * Affine::scaling(0.6F, 0.6F)},
      {{120, 90},
       {33, 40},
       Affine::translation({110, 50}) * Affine::rotation(2.5F) * Affine::scaling(2.3F, 2.3F)},
  };
}

/// All the cases in one launch, in levels of 255.
std::vector<std::vector<float>> run_warps(Backend& backend, ops::Warp warp, int source_channels,
                                          PixelFormat format) {
  std::vector<test::GuardedImage> images;
  std::vector<ops::Warp> warps;
  for (const WarpCase& each : warp_cases()) {
    warp.source =
        images.emplace_back(backend, test::random_image(each.source, {source_channels}, 1)).pixels();
    warp.target = images.emplace_back(backend, test::random_image(each.target, format, 2)).pixels();
    warp.to_source = each.to_source;
    warps.push_back(warp);
  }
  backend.run(warps);
  std::vector<std::vector<float>> results;
  for (std::size_t i = 1; i < images.size(); i += 2) {
    CHECK(images[i].guards_intact());
    results.push_back(test::values_of(images[i].download()));
  }
  return results;
}

void check_warps(const ops::Warp& warp, int source_channels, PixelFormat format, float levels) {
  const auto got = run_warps(test::backends().back(), warp, source_channels, format);
  const auto want = run_warps(test::reference(), warp, source_channels, format);
  for (std::size_t i = 0; i < want.size(); ++i) {
    std::size_t wrong = 0;
    for (std::size_t k = 0; k < want[i].size(); ++k)
      wrong += std::fabs(got[i][k] - want[i][k]) <= levels ? 0 : 1;
    INFO("case ", i, ", ", source_channels, " to ", format.channels, " channels of type ",
         static_cast<int>(format.type));
    CHECK(wrong == 0);
  }
}

}  // namespace

TEST_CASE("warps match the reference for every filter, border and kind of target") {
  SKIP_WITHOUT_GPU();
  using ops::Border;
  using ops::Filter;
  for (const Filter filter : {Filter::bilinear, Filter::bicubic, Filter::lanczos}) {
    for (const Border border : {Border::edge, Border::fill, Border::skip}) {
      INFO("filter ", static_cast<int>(filter), ", border ", static_cast<int>(border));
      ops::Warp warp{.filter = filter, .border = border, .fill = {0.2F, 0.5F, 0.9F, 1}};
      check_warps(warp, 3, {3, DataType::u8}, 1);
      check_warps(warp, 1, {1, DataType::u8}, 1);
      warp.normalise = true;
      warp.normalisation = {
          .order = ops::Normalisation::Order::bgr, .scale = {255, 200, 100}, .offset = {0, -9, 3}};
      check_warps(warp, 3, {3, DataType::f16}, 0.3F);
      warp.normalisation.planar = true;
      check_warps(warp, filter == Filter::bicubic ? 1 : 3, {3, DataType::f32}, 0.15F);
    }
  }
}

TEST_CASE("any number of jobs of any size share a launch") {
  SKIP_WITHOUT_GPU();
  Backend& gpu = test::backends().back();
  for (const int count : {1, 2, 40, 50'000}) {
    const auto length = [](int job) { return job % 1000 == 1 ? 700 : job % 3; };
    Index total = 0;
    for (int job = 0; job < count; ++job) total += length(job);
    const Tensor want = test::random_tensor({total}, 1);
    const test::Guarded in(gpu, want);
    const test::Guarded out(gpu, test::nans({total}));
    std::vector<ops::Convert> jobs;
    for (int job = 0, first = 0; job < count; first += length(job++)) {
      jobs.push_back({.out = {out.floats() + first}, .in = {in.floats() + first}, .elements = length(job)});
    }
    gpu.run(jobs);
    CHECK(test::relative_error(out.download().values, want.values) == 0);
    CHECK(out.guards_intact());
  }
}

}  // namespace facemill
