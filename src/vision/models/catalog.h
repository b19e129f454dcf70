// Finds models, by name or by the path of a manifest, and loads them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "vision/models/manifest.h"

namespace facemill::net {
struct Graph;
}

namespace facemill::models {

struct Model {
  Manifest manifest;
  std::shared_ptr<const net::Graph> graph;  ///< Takes NHWC. Null for a model without weights.
};

/// The manifests in models/, which are compiled into the program.
const std::vector<Manifest>& built_in_manifests();

/// `model` is a path if it has a `/` or an extension, and otherwise a built-in name.
/// Throws UsageError for an unknown name, and ModelError for a bad file.
/// Also throws UsageError if the model has another role than one that is given.
Manifest find_manifest(const std::string& model, std::optional<Role> role = {});

/// Looks beside the manifest, in the folders of FACEMILL_MODELS, and in the cache.
std::optional<std::string> find_weights(const Manifest& manifest);
bool is_installed(const std::string& model);

/// A rough guess at what one picture takes of a CPU core, from the size of the weights. It is 0 without them.
double cpu_seconds(const std::string& model);

/// Changes if the model does, without loading it.
std::string fingerprint(const std::string& model, Role role);

/// The place of the output that the network calls so. Throws ModelError, which lists them.
int find_output(const net::Graph& graph, const std::string& name);

/// In lower-case hexadecimal.
std::string sha256(ByteView bytes);

struct WeightsFile {
  std::string path;
  Bytes bytes;  ///< Of the network, which is not always the whole file.
};

/// Reads the weights and checks their hash. Throws ModelError, saying how to get them.
WeightsFile read_weights(const Manifest& manifest);

/// Loads each model once in a process, on any thread.
std::shared_ptr<const Model> load_model(const std::string& model, Role role);

}  // namespace facemill::models
