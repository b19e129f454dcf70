#include "engine/runtime/network.h"
#include "core/error.h"
#include "engine/runtime/reference.h"
#include "engine/runtime/schedule.h"
#include "support/sketch.h"

namespace facemill::test {
namespace {

using net::ValueId;

/// The reference, with a budget of one's choice, and allocations that can be counted and made to fail.
class Spy : public ReferenceBackend {
 public:
  explicit Spy(std::size_t budget)
      : ReferenceBackend({.activation_budget = budget}, HostMemory::Reuse::never) {}

  Buffer allocate(std::size_t bytes) override {
    if (++allocations == failing) throw OutOfDeviceMemory("injected");
    return ReferenceBackend::allocate(bytes);
  }

  int allocations = 0;
  int failing = 0;
};

/// Gives the input times the sum of its height and width, flattened; those sides; a constant; and the input.
std::shared_ptr<const net::Graph> graph_of_shapes() {
  Sketch sketch(1);
  const ValueId sides = sketch.add(net::ShapeOf{{1, 2}}, {Sketch::input});
  const ValueId sum = sketch.add(net::Reduce{ops::Reduction::sum, 0, 1}, {sides});
  const ValueId flat = sketch.add(net::Regroup{{0, 4}}, {Sketch::input});
  const ValueId scaled = sketch.add(net::Binary{ops::BinaryFunction::multiply}, {flat, sum});
  return sketch.graph({scaled, sides, sketch.constant({{1}, {7}}), Sketch::input});
}

std::shared_ptr<const net::Graph> graph_of_shortcuts() {
  Sketch sketch(3);
  ValueId x = Sketch::input;
  for (int block = 0; block < 5; ++block) x = sketch.conv(sketch.conv(x, {.taps = 3}), {.residual = x});
  return sketch.graph({x});
}

std::vector<float> all_values(const Samples& samples) {
  std::vector<float> values;
  for (const std::vector<Tensor>& tensors : samples) {
    for (const Tensor& tensor : tensors)
      values.insert(values.end(), tensor.values.begin(), tensor.values.end());
  }
  return values;
}

}  // namespace

TEST_CASE("outputs may be computed, known from shapes, constant or the input itself") {
  const Tensor wide{{1, 1, 2, 1}, {1, 2}};
  const Tensor tall{{1, 3, 1, 1}, {3, 4, 5}};
  on_every_backend([&](Backend& backend) {
    const Samples got = Network(backend, graph_of_shapes()).run({{wide}, {tall}, {wide}});
    CHECK(all_values({got[0]}) == std::vector<float>{3, 6, 1, 2, 7, 1, 2});
    CHECK(all_values({got[1]}) == std::vector<float>{12, 16, 20, 3, 1, 7, 3, 4, 5});
    CHECK(all_values({got[2]}) == all_values({got[0]}));
    CHECK(got[1][0].shape == Shape{3});
  });
}

TEST_CASE("warps feed a network, and its outputs lie back to back in the order given") {
  Sketch sketch(3);
  const auto graph = sketch.graph({sketch.add(net::Reduce{ops::Reduction::max, 3, 4}, {Sketch::input})});
  on_every_backend([&](Backend& backend) {
    std::vector<Picture> pictures;
    std::vector<ops::Warp> warps;
    for (const int width : {2, 1, 2, 2, 3}) {
      const Image grey = Image::allocate({1, 1}, {1, DataType::f32});
      grey.pixels.store(0, 0, 0, static_cast<float>(warps.size()) / 4);
      pictures.push_back(backend.upload(grey));
      warps.push_back({.target = {.size = {width, 1}},
                       .source = pictures.back().pixels,
                       .normalise = true,
                       .normalisation = {.scale = {1, 4, 2}}});
    }
    Network network(backend, graph);
    const NetworkOutputs outputs = network.run(warps);
    network.run(std::span(warps).last(2));
    CHECK(backend.download(outputs.samples[0][0].data, 10) ==
          std::vector<float>{0, 0, 1, 2, 2, 3, 3, 4, 4, 4});
    CHECK(outputs.samples[4][0].shape == Shape{1, 1, 3, 1});
    CHECK(network.run(std::span<const ops::Warp>()).samples.empty());
  });
}

TEST_CASE("a small budget takes less memory and gives the same results") {
  const Samples batch = random_images(std::vector<Size>(6, {24, 24}), 3);
  Spy ample(1 << 24);
  Spy tight(1);
  CHECK(all_values(Network(ample, graph_of_shortcuts()).run(batch)) ==
        all_values(Network(tight, graph_of_shortcuts()).run(batch)));
  CHECK(tight.peak_bytes() < ample.peak_bytes() / 2);
}

TEST_CASE("a chain of blocks with shortcuts takes three buffers") {
  const auto graph = graph_of_shortcuts();
  CHECK(plan_memory(*graph, schedule(reference(), *graph)).buffers == 3);
}

TEST_CASE("a second run of pictures allocates only its activations and its outputs") {
  Spy spy(1 << 20);
  Network network(spy, graph_of_shortcuts());
  const Image image = random_image({8, 8}, {}, 1);
  const std::vector<ops::Warp> warps(3, {.target = {.size = {8, 8}}, .source = image.pixels});
  network.run(warps);
  spy.allocations = 0;
  network.run(warps);
  CHECK(spy.allocations == 2);
}

TEST_CASE("a network stays usable whichever allocation fails") {
  const Samples batch = random_images({{3, 2}, {5, 5}, {3, 2}}, 1);
  const std::vector<float> want = all_values(Network(reference(), graph_of_shapes()).run(batch));
  Spy counter(1);
  Network counted(counter, graph_of_shapes());
  counter.allocations = 0;
  counted.run(batch);
  for (int failing = 1; failing <= counter.allocations; ++failing) {
    Spy spy(1);
    Network network(spy, graph_of_shapes());
    spy.failing = spy.allocations + failing;
    CHECK_THROWS_AS(network.run(batch), OutOfDeviceMemory);
    CHECK(all_values(network.run(batch)) == want);
  }
}

TEST_CASE("a batch may have more sizes than a network remembers") {
  std::vector<Size> sizes;
  for (int width = 1; width <= 500; ++width) sizes.push_back({width, 1});
  const Samples got = Network(reference(), graph_of_shapes()).run(random_images(sizes, 1));
  for (const int i : {0, 150, 499})
    CHECK(got[i][1].values == std::vector<float>{1, static_cast<float>(i + 1)});
}

TEST_CASE("inputs that do not fit are refused") {
  Network network(reference(), graph_of_shortcuts());
  CHECK_THROWS_AS(network.run(Samples(1)), ShapeError);
  CHECK_THROWS_AS(network.run({{Tensor{{1, 2, 2, 3}, {1}}}}), ShapeError);
  CHECK_THROWS_AS(network.run(random_images({{4, 4}}, 2)), ModelError);
}

}  // namespace facemill::test
