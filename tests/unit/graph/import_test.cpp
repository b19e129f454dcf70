// What the importers and passes make of a model, sound or damaged.
#include <algorithm>
#include <random>

#include "core/error.h"
#include "core/system/file.h"
#include "engine/import/compose.h"
#include "engine/import/npy.h"
#include "engine/runtime/network.h"
#include "support/backends.h"

namespace facemill::net {
namespace {

using ops::BinaryFunction;

constexpr auto yunet = "face_detection_yunet_2023mar.onnx";
constexpr auto blazeface = "face_detection_full_range_sparse.tflite";
constexpr auto attention_mesh = "face_landmark_with_attention.tflite";

template <class Op>
Index count(const Graph& graph) {
  return std::count_if(graph.nodes.begin(), graph.nodes.end(),
                       [](const Node& node) { return node.is<Op>(); });
}

Shape output_shape(const Graph& graph, const Shape& input) {
  return infer_shapes(graph, {&input, 1}).of[graph.outputs[0]];
}

/// Pad, Conv, a batch norm, a residual with fewer channels and PReLU, all channels-first. Where every step is
/// an output, nothing can be fused.
Graph residual_block(bool every_step_is_output) {
  Builder builder("block", InputLayout::nhwc, nullptr, 0);
  unsigned seed = 0;
  const auto random = [&](const Shape& shape) {
    return builder.constant(test::random_tensor(shape, ++seed));
  };
  const ValueId x = builder.input("x", Shape{1, 3, 8, 8}, true);
  const ValueId padded = builder.add(Pad{{0, 0, 2, 1}, {0, 0, 0, 1}}, {x});
  const Conv conv{{.x = {3}, .y = {3}}};
  std::vector<ValueId> steps{
      to_nchw(builder, builder.add(conv, {to_nhwc(builder, padded), random({5, 3, 3, 3})}))};
  steps.push_back(binary(builder, BinaryFunction::multiply, random({5, 1, 1}), steps.back()));
  steps.push_back(binary(builder, BinaryFunction::subtract, steps.back(), random({5, 1, 1})));
  steps.push_back(
      binary(builder, BinaryFunction::add, builder.add(Pad{{0, 0, 0, 0}, {0, 2, 0, 0}}, {x}), steps.back()));
  builder.output(to_nhwc(builder, binary(builder, BinaryFunction::prelu, steps.back(), random({5, 1, 1}))),
                 "y", false);
  if (every_step_is_output)
    for (const ValueId step : steps) builder.output(step, "step", false);
  return builder.finish();
}

TEST_CASE("a residual block becomes one convolution, with the same result at another size") {
  const auto fused = std::make_shared<const Graph>(residual_block(false));
  const auto plain = std::make_shared<const Graph>(residual_block(true));
  CHECK(fused->nodes.size() == 1);
  CHECK(count<Binary>(*plain) == 4);
  const std::vector<std::vector<Tensor>> input{{test::random_tensor({1, 5, 11, 3}, 9)}};
  const Tensor want = Network(test::reference(), plain).run(input)[0][0];
  for (Backend& backend : test::backends()) {
    INFO(test::name(backend));
    CHECK(test::relative_error(Network(backend, fused).run(input)[0][0].values, want.values) <=
          test::tolerance(backend));
  }
}

TEST_CASE("a few numbers cannot ask for a huge tensor") {
  Builder builder("huge.onnx", InputLayout::as_in_file, nullptr, 0);
  builder.set_origin("Expand 'e'");
  const ValueId x = builder.input("x", Shape{1}, false);
  CHECK_THROWS_AS(builder.add(Expand{}, {x, list(builder, {1e6, 1e6})}), ShapeError);
  builder.output(builder.add(Expand{}, {scalar(builder, 1), list(builder, {4e4, 4e4})}), "y", false);
  CHECK_THROWS_WITH_AS(
      output_shape(builder.finish(), {1}),
      "huge.onnx: Expand 'e': an output of 40000x40000 is out of all proportion to the input", ModelError);
}

TEST_CASE("YuNet is channels-last throughout, fully fused, and takes any multiple of 32") {
  SKIP_UNLESS(!test::model_path(yunet).empty(), "no yunet");
  const Graph graph = load_graph(test::model_path(yunet), InputLayout::nhwc);
  CHECK(count<Transpose>(graph) == 0);
  CHECK(count<Unary>(graph) == 0);
  CHECK(count<Conv>(graph) == 53);
  CHECK(output_shape(graph, {1, 96, 160, 3}) == Shape{1, 12 * 20, 1});
  CHECK_THROWS_AS(output_shape(graph, {1, 112, 112, 3}), ModelError);
}

TEST_CASE("BlazeFace keeps no padding node, and takes any multiple of 32") {
  SKIP_UNLESS(!test::model_path(blazeface).empty(), "no blazeface");
  const Graph graph = load_graph(test::model_path(blazeface), InputLayout::nhwc);
  CHECK(count<Pad>(graph) == 0);
  CHECK(output_shape(graph, {1, 96, 160, 3}) == Shape{1, 24 * 40, 16});
}

TEST_CASE("a node follows the maker of a first input that only it reads") {
  SKIP_UNLESS(!test::model_path(attention_mesh).empty(), "no facemesh-iris");
  const Graph graph = load_graph(test::model_path(attention_mesh), InputLayout::nhwc);
  for (std::size_t place = 1; place < graph.nodes.size(); ++place) {
    const ValueId first = graph.nodes[place].inputs[0];
    if (graph.readers(first) == 1 && graph.constant(first) == nullptr)
      CHECK(graph.nodes[place - 1].outputs[0] == first);
  }
}

TEST_CASE("a damaged model loads, or is refused by name") {
  for (const char* file : {yunet, "selfie_segmentation.tflite"}) {
    SKIP_UNLESS(!test::model_path(file).empty(), std::string("no ") + file);
    const Bytes sound = read_file(test::model_path(file));
    std::mt19937 random(1);
    int refused = 0;
    for (int trial = 0; trial < 100; ++trial) {
      Bytes damaged = sound;
      for (int i = 0; i < 10; ++i) damaged[random() % damaged.size()] = static_cast<std::uint8_t>(random());
      if (trial % 5 == 0) damaged.resize(random() % damaged.size());
      try {
        load_graph(damaged, "bad.model", InputLayout::nhwc);
      } catch (const ModelError& error) {
        CHECK(std::string_view(error.what()).starts_with("bad.model: "));
        ++refused;
      }
    }
    CHECK(refused >= 20);
  }
}

TEST_CASE("a .npy header keeps its length as rows are added, and a cut file is refused") {
  CHECK(npy_header({0, 3, 112, 112}, DataType::f16).size() ==
        npy_header({Index{1} << 60, 3, 112, 112}, DataType::f16).size());
  const Tensor tensor = test::random_tensor({2, 3}, 1);
  const Bytes file = encode_npy(tensor);
  CHECK(decode_npy(file, "x.npy").values == tensor.values);
  for (std::size_t size = 0; size < file.size(); ++size)
    CHECK_THROWS_AS(decode_npy({file.data(), size}, "x.npy"), InputError);
}

}  // namespace
}  // namespace facemill::net
