#include "vision/models/catalog.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include "core/error.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/system/file_system.h"
#include "core/system/messages.h"
#include "core/text.h"
#include "engine/graph/merge_heads.h"
#include "engine/graph/unspread.h"
#include "engine/import/load.h"
#include "vision/models/embedded.h"
#include "vision/models/sha256.h"
#include "vision/models/zip.h"

namespace facemill::models {
namespace {

constexpr std::size_t max_manifest_bytes = std::size_t{1} << 20U;

Manifest read_manifest(const std::string& path) {
  if (path.ends_with(".onnx") || path.ends_with(".tflite")) {
    throw UsageError(
        fmt::format("{}: give the path of a manifest that names this file; see docs/own-model.md", path));
  }
  Manifest manifest = parse_manifest(text_of(net::read_model_file(path, max_manifest_bytes)), path);
  for (const std::string& warning : manifest.warnings) notice(warning);
  manifest.path = path;
  if (manifest.name.empty()) manifest.name = without_extension(file_of(path));
  return manifest;
}

std::vector<std::string> weight_folders(const Manifest& manifest) {
  std::vector<std::string> folders;
  if (!manifest.path.empty()) folders.emplace_back(folder_of(manifest.path));
  const char* listed = std::getenv("FACEMILL_MODELS");
  for (const std::string_view folder : split(listed != nullptr ? listed : "", ':')) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  folders.push_back(cache_folder());
  return folders;
}

struct InstalledWeights {
  const Manifest::Weights& weights;
  std::string path;
};

std::optional<InstalledWeights> locate(const Manifest& manifest, const Manifest::Weights& weights) {
  for (const std::string& folder : weight_folders(manifest)) {
    std::string path = weights.file.starts_with('/') ? weights.file : join(folder, weights.file);
    if (exists(path)) return InstalledWeights{weights, std::move(path)};
  }
  return {};
}

std::optional<InstalledWeights> locate(const Manifest& manifest) {
  const std::optional<InstalledWeights> usual = locate(manifest, manifest.weights);
  return usual || !manifest.other_weights ? usual : locate(manifest, *manifest.other_weights);
}

/// The network in a file of weights: all of it, a member, or a graph that points into it.
Bytes network_in(Bytes file, const Manifest::Weights& weights) {
  if (!weights.member.empty()) return read_zip_member(file, weights.member);
  if (weights.graph.empty()) return file;
  const ByteView graph = embedded_graph(weights.graph);
  if (graph.empty()) throw ModelError("there is no built-in graph " + weights.graph);
  return {graph.begin(), graph.end()};
}

std::string how_to_get(const Manifest& manifest) {
  if (manifest.weights.sources.empty()) return "put it beside " + manifest.path;
  // Without a name, fetch also gets the models that can stand in where a source is out of reach.
  const std::string name = !manifest.path.empty() ? " " + manifest.path
                           : manifest.opt_in      ? " " + manifest.name
                                                  : "";
  return fmt::format("run `facemill models fetch{}`, or name its folder in FACEMILL_MODELS", name);
}

}  // namespace

const std::vector<Manifest>& built_in_manifests() {
  static const std::vector<Manifest> manifests = [] {
    std::vector<Manifest> parsed;
    for (const std::string_view text : embedded_manifests())
      parsed.push_back(parse_manifest(text, "a built-in manifest"));
    return parsed;
  }();
  return manifests;
}

Manifest find_manifest(const std::string& model, std::optional<Role> role) {
  const auto checked = [&](Manifest manifest) {
    if (!role || manifest.role == role) return manifest;
    throw UsageError(fmt::format("{} is a {}, not a {}", model, to_string(manifest.role), to_string(*role)));
  };
  if (model.find_first_of("/.") != std::string::npos) return checked(read_manifest(model));
  std::string names;
  for (const Manifest& manifest : built_in_manifests()) {
    if (manifest.name == model) return checked(manifest);
    if (!role || manifest.role == role) names += manifest.name + ", ";
  }
  throw UsageError(
      fmt::format("there is no model '{}': give one of {}or the path of a manifest", model, names));
}

std::optional<std::string> find_weights(const Manifest& manifest) {
  const std::optional<InstalledWeights> found = locate(manifest);
  return found ? std::optional(found->path) : std::nullopt;
}

bool is_installed(const std::string& model) {
  const Manifest manifest = find_manifest(model);
  return !manifest.has_weights() || find_weights(manifest).has_value();
}

double cpu_seconds(const std::string& model) {
  // MODNet, SegFormer-B0 and MediaPipe's selfie network all come near this.
  constexpr double seconds_a_byte = 17e-9;
  const Manifest manifest = find_manifest(model);
  const std::optional<std::string> weights = manifest.has_weights() ? find_weights(manifest) : std::nullopt;
  return weights ? static_cast<double>(File::to_read(*weights).size()) * seconds_a_byte : 0;
}

std::string fingerprint(const std::string& model, Role role) {
  Manifest manifest = find_manifest(model, role);
  if (manifest.path.empty()) return manifest.name;
  if (manifest.has_weights() && manifest.weights.sha256.empty()) {
    manifest.weights.sha256 = {sha256(read_weights(manifest).bytes)};
  }
  return fmt::format("{}:{}", manifest.name, sha256(bytes_of(to_json(manifest))));
}

int find_output(const net::Graph& graph, const std::string& name) {
  std::string names;
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    const std::string& own = graph.values[graph.outputs[i]].name;
    if (own == name) return static_cast<int>(i);
    names += (i == 0 ? "" : ", ") + own;
  }
  throw ModelError(fmt::format("{} has no output '{}', but {}", graph.source, name, names));
}

std::string sha256(ByteView bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.finish();
}

WeightsFile read_weights(const Manifest& manifest) {
  const std::optional<InstalledWeights> found = locate(manifest);
  if (!found) {
    std::vector<std::string> folders = weight_folders(manifest);
    std::replace(folders.begin(), folders.end(), std::string(), std::string("."));
    throw ModelError(fmt::format("the model {} is not installed: {} is not in {}; {}", manifest.name,
                                 manifest.weights.file, fmt::join(folders, " or "), how_to_get(manifest)));
  }
  const auto& [weights, path] = *found;
  Bytes file = net::read_model_file(path);
  if (!weights.sha256.empty() && std::ranges::count(weights.sha256, sha256(file)) == 0) {
    throw ModelError(
        fmt::format("{}: damaged, or not the model {}: its sha256 is not the manifest's; remove it and {}",
                    path, manifest.name, how_to_get(manifest)));
  }
  try {
    return {path, network_in(std::move(file), weights)};
  } catch (const ModelError& error) {
    throw ModelError(fmt::format("{}: {}", path, error.what()));
  }
}

std::shared_ptr<const Model> load_model(const std::string& model, Role role) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, Role>, std::shared_ptr<const Model>> loaded;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const Model>& slot = loaded[{model, role}];
  if (slot) return slot;

  Model made{.manifest = find_manifest(model, role)};
  if (made.manifest.has_weights()) {
    const WeightsFile file = read_weights(made.manifest);
    net::Graph graph = net::load_graph(file.bytes, file.path, net::InputLayout::nhwc);
    graph.needs_f32 |= made.manifest.precision != Precision::fp16;
    net::unspread(graph);
    if (!made.manifest.output.name.empty())
      made.manifest.output.index = find_output(graph, made.manifest.output.name);
    if (role == Role::detector) net::merge_heads(graph);
    made.graph = std::make_shared<net::Graph>(std::move(graph));
  }
  slot = std::make_shared<Model>(std::move(made));
  return slot;
}

}  // namespace facemill::models
