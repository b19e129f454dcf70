#include "engine/import/load.h"

#include <algorithm>

#include "core/system/file.h"
#include "engine/graph/require.h"
#include "engine/graph/samples.h"
#include "engine/import/importers.h"

namespace facemill::net {
namespace {

Graph import(ByteView model, const std::string& source, InputLayout layout, Builder::Examples examples,
             std::size_t example_count) {
  Builder builder(source, layout, std::move(examples), example_count);
  try {
    require(model.size() <= max_model_bytes, "{} bytes is over the limit of {}", model.size(),
            max_model_bytes);
    builder.allow_for(model.size());
    if (is_tflite(model)) {
      import_tflite(model, builder);
    } else {
      import_onnx(model, source, builder);
    }
    builder.set_origin("");
    return builder.finish();
  } catch (const ShapeError& error) {
    const std::string& origin = builder.origin();
    const std::string cause = origin.empty() ? error.what() : fmt::format("{}: {}", origin, error.what());
    if (builder.misfit().empty()) throw ModelError(fmt::format("{}: {}", source, cause));
    throw InputError("unsupported", fmt::format("{}: {} ({})", source, builder.misfit(), cause));
  }
}

/// For a model of one input whose first side is open, and which treats each row on its own: the same model
/// for one row, through which a batch of any length can then pass in pieces.
std::optional<Graph> import_for_one_row(ByteView model, const std::string& path, const Example& example) {
  Shape shape = example.tensor->shape;
  if (shape.rank() < 2 || shape[0] <= 2) return {};
  shape[0] = 2;
  const Tensor two_rows = Tensor::zeros(shape);
  try {
    Graph graph = import(
        model, path, InputLayout::as_in_file, [&](const std::string&) { return &two_rows; }, 1);
    if (graph.inputs.size() != 1 || graph.inputs[0].declared[0] >= 0 || !keeps_rows_apart(graph, shape))
      return {};
    if (!example.name.empty() && example.name != graph.values[graph.inputs[0].value].name) return {};
    graph.inputs[0].declared[0] = 1;
    return graph;
  } catch (const Error&) {
    return {};  // The whole batch may still work; if not, its error is the one to report.
  }
}

}  // namespace

Bytes read_model_file(const std::string& path, std::size_t max_bytes) {
  try {
    return read_file(path, max_bytes);
  } catch (const InputError& error) {
    throw ModelError(error.what());
  }
}

void require_no_unknown_ops(const std::set<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ", ") + name;
  require(names.empty(), "{} not supported: {}", names.size() == 1 ? "this op is" : "these ops are", text);
}

Graph load_graph(ByteView model, const std::string& source, InputLayout layout) {
  return import(model, source, layout, nullptr, 0);
}

Graph load_graph(const std::string& path, InputLayout layout) {
  return load_graph(read_model_file(path), path, layout);
}

Graph load_graph_for(const std::string& path, std::span<const Example> examples,
                     std::vector<const Tensor*>& tensors) {
  const Bytes model = read_model_file(path);
  if (auto graph = examples.size() == 1 ? import_for_one_row(model, path, examples[0]) : std::nullopt) {
    tensors = {examples[0].tensor};
    return std::move(*graph);
  }
  std::vector<Example> left(examples.begin(), examples.end());
  const auto named = [&](const std::string& name) {
    return std::find_if(left.begin(), left.end(),
                        [&](const Example& example) { return example.name == name; });
  };
  tensors.clear();
  Graph graph = import(
      model, path, InputLayout::as_in_file,
      [&](const std::string& name) {
        const auto example = named(name) != left.end() ? named(name) : named("");
        if (example == left.end())
          throw UsageError(fmt::format("{}: no tensor for its input '{}'", path, excerpt(name)));
        tensors.push_back(example->tensor);
        left.erase(example);
        return tensors.back();
      },
      examples.size());
  if (!left.empty())
    throw UsageError(fmt::format("{} takes {} tensors, not {}", path, tensors.size(), examples.size()));
  return graph;
}

}  // namespace facemill::net
