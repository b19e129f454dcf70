// `facemill infer`: a model file on .npy tensors.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "cli/commands/commands.h"
#include "cli/common_options.h"
#include "core/error.h"
#include "core/system/file.h"
#include "core/system/file_system.h"
#include "core/system/publish.h"
#include "core/text.h"
#include "engine/graph/samples.h"
#include "engine/import/load.h"
#include "engine/import/npy.h"
#include "engine/runtime/network.h"

namespace facemill::cli {
namespace {

/// About a hundred small pictures, which a CPU gets through while a GPU would start.
constexpr std::size_t elements_worth_a_gpu = 20'000'000;

const auto infer_output_option = option::text(
    {"--output", "DIR|FILE|TEMPLATE",
     "A folder for NAME.npy files, one .npy file, - for stdout, or a path with {name} or {index}", "", "-o"});
const auto only_option = option::list({"--only", "NAME,...", "Write just these outputs"});

/// TENSOR.npy or NAME=TENSOR.npy.
struct Source {
  std::string input;
  std::string path;
};

struct Destination {
  std::size_t output = 0;
  std::string path;  ///< "-" for stdout.
};

Source read_source(const std::string& word) {
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos || exists(word)) return {"", word};
  return {word.substr(0, equals), word.substr(equals + 1)};
}

const std::string& output_name(const net::Graph& graph, std::size_t output) {
  return graph.values[graph.outputs[output]].name;
}

int describe(const net::Graph& graph) {
  for (const net::Input& input : graph.inputs) {
    fmt::print("input   {}  {}\n", printable(graph.values[input.value].name),
               net::declared_to_string(input.declared));
  }
  for (const net::ValueId output : graph.outputs)
    fmt::print("output  {}\n", printable(graph.values[output].name));
  return 0;
}

std::vector<std::size_t> chosen_outputs(const net::Graph& graph, const Arguments& arguments) {
  std::vector<std::size_t> all(graph.outputs.size());
  for (std::size_t output = 0; output < all.size(); ++output) all[output] = output;
  if (!arguments.given(only_option)) return all;
  std::vector<std::size_t> chosen;
  for (const std::string& name : arguments[only_option]) {
    const auto found = std::find_if(all.begin(), all.end(),
                                    [&](std::size_t output) { return output_name(graph, output) == name; });
    if (found == all.end())
      arguments.refuse(only_option, "names of outputs, which `facemill infer MODEL` lists");
    chosen.push_back(*found);
  }
  return chosen;
}

/// A model's names may hold anything, slashes too.
std::string file_stem(const std::string& name) {
  std::string stem = name.empty() ? "output" : name.substr(0, 200);
  const auto is_unsafe = [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; };
  std::replace_if(stem.begin(), stem.end(), is_unsafe, '_');
  if (stem[0] == '.') stem[0] = '_';
  return stem;
}

std::string path_for(const std::string& target, const std::string& name, std::size_t output) {
  if (target.find('{') == std::string::npos)
    return target == "-" || target.ends_with(".npy") ? target
                                                     : fmt::format("{}/{}.npy", target, file_stem(name));
  try {
    return fmt::format(fmt::runtime(target), fmt::arg("name", file_stem(name)), fmt::arg("index", output));
  } catch (const std::runtime_error&) {
    throw UsageError(fmt::format("-o: the fields of a template are {{name}} and {{index}}, in '{}'", target));
  }
}

/// Refuses, before any work is done, whatever would lose a file.
std::vector<Destination> plan_files(const net::Graph& graph, const std::vector<Source>& sources,
                                    const Arguments& arguments) {
  const auto existing = arguments[existing_option];
  std::vector<Destination> destinations;
  std::set<std::string> taken;
  InputGuard inputs;
  inputs.protect(graph.source);
  for (const Source& source : sources) inputs.protect(source.path);
  const std::string target = arguments.spelled(infer_output_option);
  for (const std::size_t output : chosen_outputs(graph, arguments)) {
    const std::string path = path_for(target, output_name(graph, output), output);
    if (!taken.insert(path).second) {
      throw UsageError(
          fmt::format("several outputs would go to {}: choose one with --only, or give -o a folder or a "
                      "template with {{index}}",
                      path));
    }

    if (path != "-" && exists(path)) {
      inputs.check(path, Cure::other_output);
      if (existing == Existing::fail)
        throw InputError("exists", fmt::format("{} exists; use --existing replace or skip", path));
      if (existing == Existing::skip) continue;
    }
    destinations.push_back({output, path});
  }
  return destinations;
}

/// Integers pass through the network as floats, which hold only so many of them.
Bytes encode(const Tensor& tensor, const net::Value& value, DataType precision) {
  if (!value.whole) return net::encode_npy(tensor);
  const float limit = precision == DataType::f16 ? 0x1p11F : 0x1p24F;
  if (!std::all_of(tensor.values.begin(), tensor.values.end(),
                   [&](float x) { return std::fabs(x) < limit; })) {
    throw FatalError(fmt::format("the output {} has integers from {} up, which {} does not hold exactly",
                                 value.name, limit,
                                 precision == DataType::f16 ? "fp16 (try --precision fp32)" : "fp32"));
  }
  return net::encode_npy_integers(tensor);
}

void write(const std::string& path, const Bytes& file, const std::string& name, const Shape& shape,
           Replace replace) {
  if (path == "-") {
    if (std::fwrite(file.data(), file.size(), 1, stdout) != 1 || std::fflush(stdout) != 0)
      throw FatalError("cannot write to stdout");
    return;
  }
  publish_file(path, file, replace);
  fmt::print("{}\t{}\t{}\n", printable(path), printable(name), to_string(shape));
}

int run_infer(const Arguments& arguments) {
  const std::vector<std::string>& words = arguments.operands;
  if (words.empty()) throw UsageError("infer: name a model file");
  if (!arguments.given(infer_output_option)) {
    if (words.size() > 1) throw UsageError("infer: say where the outputs go, with -o");
    return describe(net::load_graph(words[0], net::InputLayout::as_in_file));
  }
  if (arguments[infer_output_option].empty())
    arguments.refuse(infer_output_option, "a folder, a file or a template");
  const auto device = read_device(arguments);

  std::vector<Source> sources;
  std::transform(words.begin() + 1, words.end(), std::back_inserter(sources), read_source);
  std::vector<Tensor> tensors(sources.size());
  std::vector<net::Example> examples;
  std::size_t elements = 0;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    tensors[i] = net::decode_npy(read_file(sources[i].path), sources[i].path);
    examples.push_back({sources[i].input, &tensors[i]});
    elements += tensors[i].values.size();
  }
  std::vector<const Tensor*> inputs;
  const auto graph = std::make_shared<const net::Graph>(net::load_graph_for(words[0], examples, inputs));
  const std::vector<Destination> destinations = plan_files(*graph, sources, arguments);
  if (destinations.empty()) return 0;
  const auto samples = net::split_samples(*graph, inputs);
  tensors.clear();

  const auto backend = devices::open_one(device, elements >= elements_worth_a_gpu);
  const auto results = Network(*backend, graph).run(samples);
  for (const Destination& destination : destinations) {
    const net::Value& value = graph->values[graph->outputs[destination.output]];
    const Tensor stacked = net::stack_output(results, destination.output);
    write(destination.path, encode(stacked, value, backend->activations_for(*graph)), value.name,
          stacked.shape, Replace{arguments[existing_option] == Existing::replace});
  }
  return 0;
}

}  // namespace

Command infer_command() {
  return {
      .usage =
          {.name = "infer",
           .summary = "Run an ONNX or TFLite model on .npy tensors",
           .description =
               "Tensors go to the model's inputs in order, or by name as NAME=TENSOR.npy, in the layout that "
               "the model declares. A model for one sample also takes a batch, and its outputs are then "
               "stacked. Each file written is listed with its output's name and shape.\n"
               "Given only a model, it checks that the model loads and lists its inputs and outputs.",
           .options = {infer_output_option, only_option, existing_option},
           .examples = {{"See what a model takes and gives", "facemill infer model.onnx"},
                        {"Write every output into a folder",
                         "facemill infer model.onnx faces.npy -o results/"},
                        {"Keep one output",
                         "facemill infer model.tflite faces.npy --only embedding -o embeddings.npy"}}},
      .operands = "MODEL [[NAME=]TENSOR.npy...]",
      .uses_device = true,
      .run = run_infer,
  };
}

}  // namespace facemill::cli
