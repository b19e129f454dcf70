// Whatever a back end fuses or speeds up in a graph must still agree with the reference.
#include <algorithm>

#include "engine/graph/merge_heads.h"
#include "engine/graph/unspread.h"
#include "engine/import/load.h"
#include "engine/runtime/network.h"
#include "support/sketch.h"

namespace facemill::test {
namespace {

using Kind = ops::Activation::Kind;
using Padding = net::WindowRule::Padding;
using net::ValueId;

constexpr ops::Activation relu{Kind::relu};
constexpr int depthwise = ConvSpec::depthwise;

/// Down to one pixel, round the edges of tiles, and with equal sizes both together and apart.
const std::vector<Size> ragged{{37, 21}, {1, 1}, {16, 16}, {16, 16}, {2, 35}, {37, 21}, {67, 3}, {9, 8}};

void check(const Sketch& sketch, std::vector<ValueId> outputs, const std::vector<Size>& sizes = ragged) {
  const auto graph = sketch.graph(std::move(outputs));
  check_network(graph, random_images(sizes, static_cast<int>(graph->inputs[0].declared.back())));
}

ValueId yunet_unit(Sketch& sketch, ValueId in, int channels, ops::Activation activation = relu) {
  return sketch.conv(sketch.conv(in, {.outputs = channels}),
                     {.taps = 3, .groups = depthwise, .activation = activation});
}

ValueId blaze_block(Sketch& sketch, ValueId in, int channels, int taps, int stride, bool slopes) {
  const ValueId shortcut = stride == 1 ? in : sketch.pool(in);
  const ValueId filtered =
      sketch.conv(in, {.taps = taps, .stride = stride, .groups = depthwise, .padding = Padding::same_upper});
  return sketch.conv(filtered,
                     {.outputs = channels, .activation = relu, .slopes = slopes, .residual = shortcut});
}

}  // namespace

TEST_CASE("a YuNet-style stem, units, pools and heads match the reference") {
  Sketch sketch(3);
  ValueId x = sketch.conv(Sketch::input, {.outputs = 16, .taps = 3, .stride = 2, .activation = relu});
  x = sketch.pool(yunet_unit(sketch, x, 16));
  x = yunet_unit(sketch, yunet_unit(sketch, yunet_unit(sketch, x, 16), 32), 32);
  const ValueId fine = yunet_unit(sketch, x, 64);
  const ValueId coarse = yunet_unit(sketch, sketch.pool(fine), 64);
  std::vector<Size> sizes = ragged;
  sizes.push_back({160, 96});
  check(sketch,
        {yunet_unit(sketch, fine, 1, {Kind::sigmoid}), yunet_unit(sketch, fine, 4, {}),
         yunet_unit(sketch, coarse, 10, {})},
        sizes);
}

TEST_CASE(
    "a stem gives the same bits for a picture that it reads as it lies, however that is shifted or turned") {
  Sketch sketch(3);
  const ValueId first =
      sketch.conv(Sketch::input, {.outputs = 16, .taps = 3, .stride = 2, .activation = relu});
  const ValueId unit = yunet_unit(sketch, first, 16);
  const auto graph = sketch.graph({sketch.pool(unit, 2, 2, net::Pool::Kind::max, Padding::given)});
  const std::vector<Affine> maps{{},
                                 {1, 0, -9, 0, 1, 5},
                                 {0, -1, 70, 1, 0, -3},
                                 {-1, 0, 80, 0, -1, 44},
                                 {0.7F, 0, 0, 0, 0.7F, 0},
                                 {0, 1, 2, -1, 0, 50}};
  on_every_backend([&](Backend& backend) {
    const Picture picture = backend.upload(random_image({75, 47}, {3}, 1));
    const Size size{96, 64};
    std::vector<ops::Warp> warps;
    Samples tensors;
    for (const Affine& map : maps) {
      warps.push_back({.target = {.size = size},
                       .source = picture.pixels,
                       .to_source = map,
                       .border = ops::Border::fill,
                       .fill = {0.25F, 0.5F, 1, 1},
                       .normalise = true,
                       .normalisation = {ops::Normalisation::Order::bgr, {255, 255, 255}, {-1, -2, -3}}});
      ops::Warp written = warps.back();
      const Picture input = backend.allocate(size, {3, backend.activations_for(*graph)});
      written.target = input.pixels;
      backend.run(written);
      tensors.push_back(
          {{{1, size.height, size.width, 3}, values_of(backend.download({&input, 1}).front())}});
    }
    Network network(backend, graph);
    const Samples expected = network.run(tensors);
    const NetworkOutputs outputs = network.run(warps);
    for (std::size_t i = 0; i < maps.size(); ++i)
      CHECK(backend.download(outputs.samples[i][0].data, expected[i][0].values.size()) ==
            expected[i][0].values);
  });
}

TEST_CASE("a resize and the sum that it goes into match the reference") {
  for (const int channels : {8, 5}) {
    Sketch sketch(channels);
    const ValueId doubling = sketch.constant({{4}, {1, 2, 2, 1}});
    const ValueId coarse = sketch.conv(sketch.pool(Sketch::input), {});
    const ValueId mean = sketch.add(net::Reduce{ops::Reduction::mean, 1, 3}, {Sketch::input});
    std::vector<ValueId> sums;
    for (const ValueId addend : {Sketch::input, mean}) {
      const ValueId resized = sketch.add(net::Resize{.by_scales = true}, {coarse, doubling});
      sums.push_back(sketch.add(net::Binary{.activation = relu}, {addend, resized}));
    }
    check(sketch, sums, {{16, 16}, {2, 34}, {16, 16}});
  }
}

TEST_CASE("a ReLU lets a NaN through, so that an overflow shows") {
  for (const int channels : {16, 64}) {
    Sketch sketch(channels);
    const auto graph =
        sketch.graph({sketch.conv(Sketch::input, {.activation = relu}),
                      sketch.conv(Sketch::input, {.taps = 3, .activation = {Kind::clip, 0, 6}}),
                      yunet_unit(sketch, Sketch::input, channels)});
    for (Backend& backend : backends()) {
      INFO(name(backend));
      const Samples outputs = Network(backend, graph).run(Samples{{nans({1, 4, 4, channels})}});
      for (const Tensor& output : outputs.front())
        CHECK(std::ranges::all_of(output.values, [](float value) { return std::isnan(value); }));
    }
  }
}

TEST_CASE("wide layers, which libraries take on a GPU, match the reference whatever their batch") {
  Sketch sketch(3);
  const ops::Activation relu6{Kind::clip, 0, 0.6F};
  const ValueId x = sketch.conv(sketch.conv(Sketch::input, {.outputs = 32, .activation = relu6}),
                                {.taps = 3, .groups = depthwise, .activation = relu6});
  const ValueId tokens = sketch.conv(x, {.outputs = 136, .taps = 3, .activation = relu});
  const ValueId hidden = sketch.conv(tokens, {.outputs = 256, .activation = {Kind::gelu}});
  const ValueId back = sketch.conv(hidden, {.outputs = 136, .activation = relu, .residual = tokens});
  std::vector<Size> sizes = ragged;
  sizes.push_back({200, 1});
  check(sketch,
        {sketch.conv(back, {.outputs = 160, .slopes = true, .bias = false, .residual = tokens}),
         sketch.conv(back, {.outputs = 19})},
        sizes);
}

TEST_CASE("layers of every width of tile match the reference") {
  Sketch sketch(8);
  const ValueId narrow =
      sketch.conv(Sketch::input, {.outputs = 24, .taps = 5, .dilation = 2, .activation = relu});
  const ValueId middling = sketch.conv(
      narrow, {.outputs = 136, .taps = 2, .stride = 2, .padding = Padding::same_upper, .slopes = true});
  const ValueId strips =
      sketch.conv(middling, {.taps = 3, .stride = 2, .groups = depthwise, .activation = relu});
  const ValueId wide =
      sketch.conv(strips, {.outputs = 512, .activation = {Kind::hard_swish}, .residual = strips});
  check(sketch, {sketch.conv(wide, {.activation = relu, .residual = wide}),
                 sketch.conv(wide, {.taps = 3, .groups = depthwise}),
                 sketch.conv(narrow, {.outputs = 96, .stride = 2})});
}

TEST_CASE("a transposed convolution that tiles its output gives the same as a 1x1 layer") {
  Sketch sketch(5);
  const net::ConvTranspose op{{.x = {3, 3}, .y = {3, 3}}, 1, relu};
  const auto graph =
      sketch.graph({sketch.add(op, {Sketch::input, sketch.random({4, 3, 3, 5}), sketch.random({4})}, 4)});
  auto changed = std::make_shared<net::Graph>(*graph);
  net::unspread(*changed);
  CHECK(changed->nodes.size() == 2);
  const Samples images = random_images({{4, 3}}, 5);
  CHECK(relative_error(Network(reference(), changed).run(images)[0][0].values,
                       Network(reference(), graph).run(images)[0][0].values) < 1e-6);
}

TEST_CASE("BlazeFace-style blocks with pooled and widened shortcuts match the reference") {
  for (const bool slopes : {false, true}) {
    CAPTURE(slopes);
    Sketch sketch(3);
    ValueId x = sketch.conv(Sketch::input, {.outputs = slopes ? 16 : 24,
                                            .taps = slopes ? 3 : 5,
                                            .stride = 2,
                                            .padding = Padding::same_upper,
                                            .activation = relu,
                                            .slopes = slopes});
    x = blaze_block(sketch, x, slopes ? 16 : 28, 3, 1, slopes);
    x = blaze_block(sketch, x, 32, 3, 2, slopes);
    x = blaze_block(sketch, x, slopes ? 32 : 42, slopes ? 3 : 5, 1, slopes);
    x = blaze_block(sketch, x, 128, 3, 2, slopes);
    check(sketch, {blaze_block(sketch, x, 128, 3, 1, slopes)});
  }
}

TEST_CASE("a shortcut round two depthwise convolutions matches the reference") {
  Sketch sketch(32);
  ValueId x = sketch.conv(Sketch::input, {.taps = 3, .groups = depthwise});
  x = sketch.conv(sketch.conv(x, {.outputs = 8, .activation = relu}), {.taps = 3, .groups = depthwise});
  check(sketch, {sketch.conv(x, {.outputs = 32, .activation = relu, .residual = Sketch::input})});
}

TEST_CASE("bottlenecks of every width and stride match the reference") {
  struct Block {
    int middle, outputs, stride;
  };
  for (const bool slopes : {false, true}) {
    CAPTURE(slopes);
    const ops::Activation activation = slopes ? relu : ops::Activation{Kind::clip, 0, 0.8F};
    Sketch sketch(16);
    std::vector<ValueId> outputs;
    for (const std::vector<Block>& blocks :
         {std::vector<Block>{{8, 16, 1}, {96, 24, 2}, {100, 24, 1}, {144, 62, 2}},
          std::vector<Block>{{72, 64, 1}, {32, 64, 1}, {128, 96, 1}, {160, 84, 1}}}) {
      ValueId x = Sketch::input;
      for (const Block& block : blocks) {
        const ValueId first =
            sketch.conv(x, {.outputs = block.middle, .activation = activation, .slopes = slopes});
        const ValueId middle = sketch.conv(first, {.taps = 3,
                                                   .stride = block.stride,
                                                   .groups = depthwise,
                                                   .padding = slopes ? Padding::same_upper : Padding::given,
                                                   .activation = activation});
        const bool adds = block.stride == 1 && &block != &blocks.back();
        x = sketch.conv(middle,
                        {.outputs = block.outputs, .slopes = slopes, .residual = adds ? x : net::no_value});
        outputs.push_back(x);
      }
    }
    check(sketch, outputs);
  }
}

TEST_CASE("first layers of any window match the reference") {
  Sketch sketch(3);
  std::vector<Size> sizes = ragged;
  sizes.push_back({150, 70});
  check(
      sketch,
      {sketch.conv(Sketch::input, {.outputs = 72, .taps = 7, .stride = 2, .activation = relu}),
       sketch.conv(Sketch::input, {.outputs = 6, .taps = 15, .stride = 2}),
       sketch.conv(Sketch::input, {.outputs = 32, .taps = 4, .padding = Padding::same_upper, .slopes = true}),
       sketch.conv(Sketch::input, {.outputs = 16, .taps = 7, .stride = 4})},
      sizes);
}

TEST_CASE("a MobileNet-style block with squeeze and excitation matches the reference") {
  for (const int stride : {1, 2}) {
    CAPTURE(stride);
    Sketch sketch(24);
    ValueId x = sketch.conv(Sketch::input, {.outputs = 72, .activation = {Kind::hard_swish}});
    x = sketch.conv(x, {.taps = 5,
                        .stride = stride,
                        .groups = depthwise,
                        .padding = Padding::same_upper,
                        .activation = {Kind::clip, 0, 6}});
    ValueId gate = sketch.add(net::Reduce{ops::Reduction::mean, 1, 3}, {x});
    gate = sketch.conv(gate, {.outputs = 18, .activation = relu});
    gate = sketch.conv(gate, {.outputs = 72, .activation = {Kind::hard_sigmoid, 0.2F, 0.5F}});
    x = sketch.add(net::Binary{ops::BinaryFunction::multiply}, {x, gate});
    check(sketch, {sketch.conv(x, {.outputs = 24, .residual = stride == 1 ? Sketch::input : net::no_value})});
  }
}

TEST_CASE("a value inside a chain is still written if something else reads it") {
  Sketch sketch(16);
  const ValueId first = sketch.conv(Sketch::input, {.outputs = 16});
  const ValueId second = sketch.conv(first, {.taps = 3, .groups = depthwise, .activation = relu});
  check(sketch, {sketch.pool(second), first, second});
}

TEST_CASE("convolutions of awkward shapes match the reference") {
  const std::vector<std::pair<int, ConvSpec>> cases{
      {1, {.outputs = 1, .taps = 3}},
      {4, {.outputs = 8, .taps = 2, .stride = 2, .padding = Padding::same_upper, .slopes = true}},
      {3, {.outputs = 5, .taps = 7, .stride = 2, .bias = false}},
      {7, {.outputs = 33, .taps = 3, .dilation = 4, .activation = {Kind::leaky_relu, 0.1F}}},
      {17, {.outputs = 9, .stride = 3}},
      {5, {.outputs = 6, .taps = 4, .stride = 3, .padding = Padding::same_lower}},
      {13, {.taps = 3, .stride = 2, .dilation = 2, .groups = depthwise, .activation = {Kind::sigmoid}}},
      {6, {.outputs = 12, .taps = 3, .groups = depthwise}},
      {12, {.outputs = 42, .taps = 3, .groups = 3, .residual = Sketch::input}},
      {130, {.outputs = 19}},
  };
  for (const auto& entry : cases) {
    const ConvSpec& spec = entry.second;
    INFO(entry.first, " to ", spec.outputs, " channels, ", spec.taps, " taps");
    Sketch sketch(entry.first);
    const ValueId out = sketch.conv(Sketch::input, spec);
    check(sketch, {out});
    check(sketch, {out}, {{259, 3}});
  }
}

TEST_CASE("pools match the reference, where padding cuts their windows too") {
  using enum ops::PoolKind;
  Sketch sketch(5);
  std::vector<ValueId> outputs;
  for (const net::Pool::Kind kind : {max, average, average_with_padding}) {
    outputs.push_back(sketch.pool(Sketch::input, 2, 2, kind));
    outputs.push_back(sketch.pool(Sketch::input, 3, 2, kind, Padding::given));
    outputs.push_back(sketch.pool(sketch.conv(Sketch::input, {.outputs = 16}), 5, 1, kind));
  }
  check(sketch, outputs);
}

TEST_CASE("broadcasts, copies, sums, resizes and matrix products match the reference") {
  using enum ops::BinaryFunction;
  Sketch sketch(11);
  const ValueId x = Sketch::input;
  const ValueId by_pixel = sketch.add(net::Reduce{ops::Reduction::sum, 3, 4}, {x});
  const ValueId by_column = sketch.add(net::Reduce{ops::Reduction::mean, 1, 2}, {x});
  const ValueId turned = sketch.add(net::Transpose{{0, 1, 3, 2}}, {x});
  const ValueId scales = sketch.constant({{4}, {1, 2, 1.5F, 1}});
  const net::WindowRule spread{.x = {3, 2}, .y = {3, 2}, .padding = Padding::same_upper};
  check(sketch, {
                    sketch.add(net::Binary{subtract, relu}, {by_pixel, x}),
                    sketch.add(net::Binary{add, {Kind::sigmoid}}, {x, by_column}),
                    sketch.add(net::Binary{multiply}, {x, sketch.random({11})}),
                    sketch.add(net::Binary{divide}, {x, sketch.constant({{}, {3}})}),
                    sketch.add(net::Unary{.activation = {Kind::leaky_relu, 0.3F}}, {x}),
                    sketch.add(net::Concat{3}, {x, by_pixel, x}),
                    sketch.add(net::MatMul{}, {turned, x}),
                    sketch.add(net::MatMul{}, {x, sketch.random({11, 16})}),
                    sketch.add(net::Resize{.by_scales = true}, {x, scales}),
                    sketch.add(net::Resize{{ops::Sampling::Kind::floor}, net::Resize::Grid::asymmetric, true},
                               {x, scales}),
                    sketch.add(net::ConvTranspose{spread, 1, relu},
                               {x, sketch.random({2, 3, 3, 11}), sketch.random({2})}),
                });
}

TEST_CASE("slices of channels and transpositions match the reference") {
  Sketch sketch(16);
  const ValueId x = sketch.conv(Sketch::input, {});
  std::vector<ValueId> outputs{sketch.add(net::Transpose{{0, 3, 1, 2}}, {x})};
  for (const auto& [first, end] : {std::pair{0.F, 1.F}, {1.F, 11.F}, {8.F, 16.F}})
    outputs.push_back(sketch.add(net::Slice{{3}, {1}},
                                 {x, sketch.constant({{1}, {first}}), sketch.constant({{1}, {end}})}));
  check(sketch, outputs);
}

TEST_CASE("softmax, PReLU and unpooling match the reference") {
  Sketch sketch(19);
  const ValueId x = Sketch::input;
  const net::WindowRule halving{.x = {2, 2}, .y = {2, 2}, .padding = Padding::same_upper};
  const ValueId winners = sketch.add(net::PoolArgMax{halving}, {x});
  const auto graph =
      sketch.graph({sketch.add(net::Normalize{.first = 3, .last = 4}, {x}),
                    sketch.add(net::Binary{ops::BinaryFunction::prelu}, {x, sketch.random({19})}),
                    sketch.add(net::Unpool{halving}, {sketch.pool(x), winners})});
  // Whole numbers make ties, and the same ones in every precision.
  Samples batch = random_images({{6, 4}, {5, 3}, {2, 2}}, 19, -4, 4);
  for (auto& sample : batch) {
    for (float& value : sample[0].values) value = std::round(value);
  }
  check_network(graph, batch);
}

TEST_CASE("a sample of several images matches the reference") {
  Sketch sketch(8);
  const ValueId x = sketch.pool(yunet_unit(sketch, Sketch::input, 16));
  check_network(sketch.graph({x}), {{random_tensor({3, 5, 9, 8}, 1)}, {random_tensor({3, 5, 9, 8}, 2)}});
}

namespace {

void check_model(const std::string& file, const std::vector<Size>& sizes, float low, float high) {
  const std::string path = model_path(file);
  SKIP_UNLESS(!path.empty(), file + " is not installed");
  const auto graph = std::make_shared<const net::Graph>(net::load_graph(path, net::InputLayout::nhwc));
  check_network(graph, random_images(sizes, static_cast<int>(graph->inputs[0].declared.back()), low, high),
                10);
}

}  // namespace

TEST_CASE("YuNet matches the reference") {
  check_model("face_detection_yunet_2023mar.onnx", {{96, 64}, {32, 160}, {96, 64}}, 0, 255);
}
TEST_CASE("YuNet-n matches the reference") {
  check_model("yunet_n_dynamic.onnx", {{96, 64}, {32, 32}}, 0, 255);
}
TEST_CASE("short-range BlazeFace matches the reference") {
  check_model("face_detection_short_range.tflite", {{128, 128}}, -1, 1);
}
TEST_CASE("sparse BlazeFace matches the reference") {
  check_model("face_detection_full_range_sparse.tflite", {{96, 64}, {32, 64}}, -1, 1);
}
TEST_CASE("dense BlazeFace matches the reference") {
  check_model("face_detection_full_range.tflite", {{96, 64}, {32, 64}}, -1, 1);
}
TEST_CASE("Face Mesh matches the reference") {
  check_model("face_landmark.tflite", {{192, 192}, {192, 192}}, 0, 1);
}
TEST_CASE("the attention mesh matches the reference") {
  check_model("face_landmark_with_attention.tflite", {{192, 192}}, 0, 1);
}
TEST_CASE("the selfie segmenter matches the reference") {
  check_model("selfie_segmentation.tflite", {{256, 256}, {256, 256}}, 0, 1);
}
TEST_CASE("the landscape selfie segmenter matches the reference") {
  check_model("selfie_segmentation_landscape.tflite", {{256, 144}}, 0, 1);
}
TEST_CASE("the hair segmenter matches the reference") {
  check_model("hair_segmentation.tflite", {{128, 128}}, 0, 1);
}

TEST_CASE("merging a detector's heads changes no result") {
  Sketch sketch(8);
  const net::ValueId features = sketch.conv(Sketch::input, {.outputs = 64});
  const auto head = [&](int outputs, int taps, Kind activation, bool bias = true) {
    const net::ValueId narrow = sketch.conv(features, {.outputs = outputs, .bias = bias});
    return sketch.conv(narrow, {.taps = taps, .groups = ConvSpec::depthwise, .activation = {activation}});
  };
  // The third has another window, and the last finds no room.
  const auto apart = sketch.graph({head(1, 3, Kind::sigmoid), head(4, 3, Kind::none, false),
                                   head(2, 5, Kind::none), head(10, 3, Kind::relu), head(4, 3, Kind::none)});
  auto merged = std::make_shared<net::Graph>(*apart);
  net::merge_heads(*merged);
  CHECK(std::count_if(merged->nodes.begin(), merged->nodes.end(),
                      [](const net::Node& node) { return node.is<net::Conv>(); }) == 1 + 3 * 2);

  const Samples batch = random_images({{19, 11}, {5, 33}}, 8);
  const Samples want = Network(reference(), apart).run(batch);
  const Samples got = Network(reference(), merged).run(batch);
  for (std::size_t output = 0; output < apart->outputs.size(); ++output)
    CHECK(got[1][output].values == want[1][output].values);
  check_network(merged, batch, 3);
}

}  // namespace facemill::test
