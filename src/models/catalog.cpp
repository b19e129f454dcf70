#include "models/catalog.h"

#include <fmt/core.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <sstream>

#include "core/error.h"
#include "models/embedded.h"
#include "net/load.h"

namespace facemill::models {
namespace {

constexpr std::size_t max_weights_bytes = std::size_t{2} << 30U;
constexpr std::size_t max_manifest_bytes = std::size_t{1} << 20U;

/// A model that cannot be read stops the run, where a photo would only fail its record.
Bytes read_model_file(const std::string& path, std::size_t max_bytes) {
  try {
    return read_file(path, max_bytes);
  } catch (const InputError& error) {
    throw ModelError(error.what());
  }
}

Manifest read_manifest(const std::string& path) {
  if (path.ends_with(".onnx") || path.ends_with(".tflite")) {
    throw UsageError(
        fmt::format("{}: give the path of a manifest that names this file; see docs/own-model.md", path));
  }
  Manifest manifest = parse_manifest(text_of(read_model_file(path, max_manifest_bytes)), path);
  manifest.path = path;
  const std::string file = path.substr(path.rfind('/') + 1);
  if (manifest.name.empty()) manifest.name = file.substr(0, file.rfind('.'));
  return manifest;
}

std::vector<std::string> weight_folders(const Manifest& manifest) {
  std::vector<std::string> folders;
  if (!manifest.path.empty()) {
    const std::size_t slash = manifest.path.rfind('/');
    folders.push_back(slash == std::string::npos ? "." : manifest.path.substr(0, slash));
  }
  const char* listed = std::getenv("FACEMILL_MODELS");
  std::istringstream list(listed != nullptr ? listed : "");
  for (std::string folder; std::getline(list, folder, ':');) {
    if (!folder.empty()) folders.push_back(folder);
  }
  folders.push_back(cache_folder());
  return folders;
}

std::string how_to_get(const Manifest& manifest) {
  if (manifest.weights.sources.empty()) return "put it beside " + manifest.path;
  return fmt::format("run `facemill models fetch {}`, or name its folder in FACEMILL_MODELS",
                     manifest.path.empty() ? manifest.name : manifest.path);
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

Manifest find_manifest(const std::string& model) {
  if (model.find_first_of("/.") != std::string::npos) return read_manifest(model);
  std::string names;
  for (const Manifest& manifest : built_in_manifests()) {
    if (manifest.name == model) return manifest;
    names += manifest.name + ", ";
  }
  throw UsageError(
      fmt::format("there is no model '{}': give one of {}or the path of a manifest", model, names));
}

Manifest find_manifest(const std::string& model, Role role) {
  Manifest manifest = find_manifest(model);
  if (manifest.role() != role) {
    throw UsageError(fmt::format("{} is a {}, not a {}", model, to_string(manifest.role()), to_string(role)));
  }
  return manifest;
}

std::optional<std::string> find_weights(const Manifest& manifest) {
  const std::string& file = manifest.weights.file;
  for (const std::string& folder : weight_folders(manifest)) {
    std::string path = file.starts_with('/') ? file : fmt::format("{}/{}", folder, file);
    if (access(path.c_str(), F_OK) == 0) return path;
  }
  return {};
}

bool is_installed(const std::string& model) {
  const Manifest manifest = find_manifest(model);
  return !manifest.has_weights() || find_weights(manifest).has_value();
}

std::string fingerprint(const std::string& model, Role role) {
  Manifest manifest = find_manifest(model, role);
  if (manifest.path.empty()) return manifest.name;
  if (manifest.has_weights() && manifest.weights.sha256.empty()) {
    manifest.weights.sha256 = {sha256(read_weights(manifest).bytes)};
  }
  return fmt::format("{}:{}", manifest.name, sha256(bytes_of(to_json(manifest))));
}

std::string sha256(ByteView bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(bytes.data(), bytes.size(), digest.data());
  std::string text;
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

WeightsFile read_weights(const Manifest& manifest) {
  const std::optional<std::string> path = find_weights(manifest);
  if (!path) {
    throw ModelError(fmt::format("the model {} is not installed: {} is missing; {}", manifest.name,
                                 manifest.weights.file, how_to_get(manifest)));
  }
  WeightsFile file{*path, read_model_file(*path, max_weights_bytes)};
  const std::vector<std::string>& hashes = manifest.weights.sha256;
  if (!hashes.empty() && std::find(hashes.begin(), hashes.end(), sha256(file.bytes)) == hashes.end()) {
    throw ModelError(
        fmt::format("{}: damaged, or not the model {}: its sha256 is not the manifest's; remove it and {}",
                    *path, manifest.name, how_to_get(manifest)));
  }
  return file;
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
    made.graph = std::make_shared<net::Graph>(net::load_graph(file.bytes, file.path, net::InputLayout::nhwc));
  }
  slot = std::make_shared<Model>(std::move(made));
  return slot;
}

}  // namespace facemill::models
