
#include <filesystem>
#include <thread>

#include "core/system/file.h"
#include "core/system/publish.h"
#include "cuda/context.h"
#include "cuda/device.h"
#include "cuda/library.h"
#include "cuda/recording.h"
#include "cuda/transfer.h"
#include "cuda/tuning_cache.h"
#include "engine/gpu/shared_weights.h"
#include "gpu.h"
#include "ops/graph/conv.h"

namespace facemill::cuda {
namespace {

using test::Guarded;

ops::ConvShape conv_shape(int images, int stride, int groups) {
  const ops::Slide slide{.taps = 3, .stride = stride, .pad_before = 1};
  const Size in{13, 10};
  const Size out{(in.width - 1) / stride + 1, (in.height - 1) / stride + 1};
  return {{images, in, out, slide, slide}, 16, 24, groups};
}

/// The output, input gradient and weight gradient of one convolution.
std::array<Tensor, 3> all_passes(Backend& backend, const ops::ConvShape& shape, unsigned seed = 0) {
  const Shape ins{shape.in_pixels(), shape.in_channels};
  const Shape outs{shape.out_pixels(), shape.out_channels};
  const Guarded in(backend, test::random_tensor(ins, seed + 1));
  const Guarded weights(backend, test::random_tensor({shape.weight_count()}, seed + 2));
  const Guarded bias(backend, test::random_tensor({shape.out_channels}, seed + 3));
  const Guarded out(backend, test::nans(outs));
  const Guarded in_gradient(backend, test::random_tensor(ins, seed + 4));
  const Guarded weight_gradient(backend, test::nans({shape.weight_count()}));
  backend.run(ops::Conv{out.operand(), in.operand(), weights.operand(), shape, {.bias = bias.operand()}});
  backend.run(ops::ConvInputGradient{in_gradient.operand(), out.operand(), weights.operand(), shape, true});
  backend.run(ops::ConvWeightGradient{weight_gradient.operand(), out.operand(), in.operand(), shape});
  CHECK((out.guards_intact() && in_gradient.guards_intact() && weight_gradient.guards_intact()));
  return {out.download(), in_gradient.download(), weight_gradient.download()};
}

}  // namespace

TEST_CASE("a missing library is an error that says what to do") {
  CHECK_THROWS_WITH_AS(Library("facemill_absent", 1, "/nowhere"), doctest::Contains("LD_LIBRARY_PATH"),
                       DeviceError);
}

TEST_CASE("a tuned choice is made once, and kept on disk") {
  const std::string path = test::temporary_path();
  int tunings = 0;
  const auto tune = [&] { return 10 + ++tunings; };
  TuningCache cache(path);
  CHECK(cache.choice("a", tune) == 11);
  CHECK(cache.choice("a", tune) == 11);
  CHECK(TuningCache(path).choice("a", tune) == 11);
  CHECK(TuningCache(path).choice("b", tune) == 12);
  publish_file(path, bytes_of("a nonsense\nb 5\n"), Replace::yes);
  CHECK(TuningCache(path).choice("a", tune) == 13);
  CHECK(TuningCache(path).choice("a", tune) == 13);
  CHECK(TuningCache(path).choice("b", tune) == 5);
  std::filesystem::remove(path);
}

TEST_CASE("caches that tune at once agree, and lose none of each other's choices") {
  const std::string path = test::temporary_path();
  constexpr int problems = 200;
  std::array<std::vector<int>, 4> chosen;
  {
    std::vector<std::jthread> rivals;
    for (int rival = 0; rival < std::ssize(chosen); ++rival) {
      rivals.emplace_back([&, rival] {
        TuningCache cache(path);
        for (int i = 0; i < problems; ++i)
          chosen[rival].push_back(cache.choice(std::to_string(i), [&] { return rival; }));
      });
    }
  }
  TuningCache later(path);
  std::vector<int> kept(problems);
  for (int i = 0; i < problems; ++i) kept[i] = later.choice(std::to_string(i), [] { return -1; });
  for (const std::vector<int>& choices : chosen) CHECK(choices == kept);
  std::filesystem::remove(path);
}

TEST_CASE("cuDNN's convolutions and gradients match the reference, tuned or not") {
  SKIP_WITHOUT_GPU();
  SKIP_UNLESS(cudnn_is_installed(), "no cuDNN");
  for (const bool autotune : {false, true}) {
    const std::unique_ptr<Backend> gpu =
        devices::open_gpu({.precision = DataType::f32, .autotune = autotune});
    for (const ops::ConvShape& shape : {conv_shape(1, 1, 1), conv_shape(3, 2, 1), conv_shape(2, 1, 2)}) {
      INFO("images ", shape.window.images, ", autotune ", autotune);
      const std::array<Tensor, 3> got = all_passes(*gpu, shape);
      const std::array<Tensor, 3> want = all_passes(test::reference(), shape);
      for (std::size_t pass = 0; pass < 3; ++pass)
        CHECK(test::relative_error(got[pass].values, want[pass].values) < 2e-5F);
    }
  }
}

TEST_CASE("recorded work runs only when it is played, and a failure leaves the stream usable") {
  SKIP_WITHOUT_GPU();
  Backend& gpu = test::backends().back();
  const Guarded values(gpu, {{2}, {1, 2}});
  gpu.wait();
  const Stream stream;
  CHECK(!Recording::of(stream, [&] { stream.wait(); }));
  const auto recording =
      Recording::of(stream, [&] { fill(DevicePtr(values.data()), 0, sizeof(float), stream); });
  stream.wait();
  CHECK(values.download().values == std::vector<float>{1, 2});
  if (recording) recording->play(stream);
  stream.wait();
  CHECK(values.download().values == std::vector<float>{0, 2});
}

TEST_CASE("recorded convolutions give the same bits, whatever their operands hold") {
  SKIP_WITHOUT_GPU();
  const auto plain = devices::open_gpu({.precision = DataType::f32, .autotune = false});
  const auto recording = devices::open_gpu({.precision = DataType::f32, .autotune = false, .records = true});
  for (unsigned round = 0; round < 8; ++round) {
    const ops::ConvShape shape = conv_shape(3, 2, round < 4 ? 1 : 2);
    const std::array<Tensor, 3> got = all_passes(*recording, shape, 4 * round);
    const std::array<Tensor, 3> want = all_passes(*plain, shape, 4 * round);
    for (std::size_t pass = 0; pass < 3; ++pass) CHECK(got[pass].values == want[pass].values);
  }
}

TEST_CASE("the gradients of first and depthwise layers match the reference") {
  SKIP_WITHOUT_GPU();
  const std::unique_ptr<Backend> gpu = devices::open_gpu({.precision = DataType::f32});
  const ops::Slide x{.taps = 3, .stride = 2, .pad_before = 1};
  const ops::Slide y{.taps = 2, .dilation = 2, .pad_before = 1};
  // The rows of one image need one level of sums, and those of 70 need three.
  for (const int images : {1, 70}) {
    const ops::Window window{images, {41, 17}, {21, 17}, x, y};
    for (const ops::ConvShape& shape : {ops::ConvShape{window, 4, 8, 1}, ops::ConvShape{window, 3, 6, 1},
                                        ops::ConvShape{window, 5, 5, 5}, ops::ConvShape{window, 4, 8, 2}}) {
      INFO(images, " images, ", shape.in_channels, " channels in ", shape.groups, " groups");
      CHECK(test::relative_error(all_passes(*gpu, shape)[2].values,
                                 all_passes(test::reference(), shape)[2].values) < 2e-5F);
    }
  }
}

TEST_CASE("a card's back ends share weights, and its peer copies them") {
  SKIP_WITHOUT_GPU();
  int packed = 0;
  const auto weights_on = [&](Context& context) {
    return gpu::SharedWeights::of(context, &packed, DataType::f16, [&] {
      return ++packed, std::vector{Bytes{1, 2, 3}, Bytes{4}};
    });
  };
  Context first({});
  Context second({});
  const auto weights = weights_on(first);
  CHECK(weights_on(second) == weights);

  const int last = list_devices().back().index;
  const DeviceScope scope(last);
  Context other({.device = last});
  std::uint8_t value = 0;
  const auto copies = weights_on(other);
  copy(&value, copies->array<std::uint8_t>(1), 1);
  CHECK(value == 4);
  CHECK(packed == (can_access_peer(last, 0) ? 1 : 2));
}

TEST_CASE("a context multiplies matrices with cuBLAS, and keeps one workspace") {
  SKIP_WITHOUT_GPU();
  Context context({});
  const DevicePtr<void> workspace = context.workspace(1000);
  CHECK(context.workspace(10) == workspace);
  SKIP_UNLESS(context.cublas() != nullptr, "no cuBLAS");
  Backend& gpu = test::backends().back();
  const Guarded left(gpu, {{2, 1, 2}, {1, 2, 3, 4}});
  const Guarded right(gpu, {{2, 2, 3}, {1, 2, 3, 4, 5, 6, 1, 0, 0, 0, 1, 0}});
  const Guarded out(gpu, test::nans({2, 1, 3}));
  gpu.wait();
  CHECK(context.cublas()->multiply(
      {DevicePtr(out.data()), DevicePtr(left.data()), DevicePtr(right.data()), DataType::f32, 1, 3, 2, 2}));
  context.stream().wait();
  CHECK(out.download().values == std::vector<float>{9, 12, 15, 3, 4, 0});
}

}  // namespace facemill::cuda
