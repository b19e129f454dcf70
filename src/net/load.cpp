#include "net/load.h"

#include <algorithm>

#include "net/importers.h"
#include "net/require.h"

namespace facemill::net {
namespace {

Bytes read_model(const std::string& path) {
  try {
    return read_file(path, max_model_bytes);
  } catch (const InputError& error) {
    throw ModelError(error.what());
  }
}

Graph import(ByteView model, const std::string& source, InputLayout layout, Builder::Examples examples) {
  Builder builder(source, model.size(), layout, std::move(examples));
  try {
    require(model.size() <= max_model_bytes, "{} bytes is over the limit of {}", model.size(),
            max_model_bytes);
    (is_tflite(model) ? import_tflite : import_onnx)(model, builder);
    builder.set_origin("");
    return builder.finish();
  } catch (const ShapeError& error) {
    const std::string& origin = builder.origin();
    const std::string cause = origin.empty() ? error.what() : fmt::format("{}: {}", origin, error.what());
    if (builder.misfit().empty()) throw ModelError(fmt::format("{}: {}", source, cause));
    throw InputError("unsupported", fmt::format("{}: {} ({})", source, builder.misfit(), cause));
  }
}

}  // namespace

void require_no_unknown_ops(const std::set<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ", ") + name;
  require(names.empty(), "{} not supported: {}", names.size() == 1 ? "this op is" : "these ops are", text);
}

Graph load_graph(ByteView model, const std::string& source, InputLayout layout) {
  return import(model, source, layout, nullptr);
}

Graph load_graph(const std::string& path, InputLayout layout) {
  return load_graph(read_model(path), path, layout);
}

Graph load_graph_for(const std::string& path, std::span<const Example> examples,
                     std::vector<const Tensor*>& tensors) {
  std::vector<Example> left(examples.begin(), examples.end());
  const auto named = [&](const std::string& name) {
    return std::find_if(left.begin(), left.end(),
                        [&](const Example& example) { return example.name == name; });
  };
  tensors.clear();
  Graph graph = import(read_model(path), path, InputLayout::as_in_file, [&](const std::string& name) {
    const auto example = named(name) != left.end() ? named(name) : named("");
    if (example == left.end())
      throw UsageError(fmt::format("{}: no tensor for its input '{}'", path, printable(name)));
    tensors.push_back(example->tensor);
    left.erase(example);
    return tensors.back();
  });
  if (!left.empty())
    throw UsageError(fmt::format("{} takes {} tensors, not {}", path, tensors.size(), examples.size()));
  return graph;
}

}  // namespace facemill::net
