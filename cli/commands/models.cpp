#include <fmt/format.h>

#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/exit_status.h"
#include "core/error.h"
#include "core/system/file_system.h"
#include "core/system/messages.h"
#include "core/text.h"
#include "vision/models/catalog.h"
#include "vision/models/fetch.h"

namespace facemill::cli {
namespace {

using Manifests = std::vector<models::Manifest>;

/// Why the model cannot be used, or nothing.
std::optional<std::string> fault_of(const models::Manifest& manifest) {
  try {
    if (manifest.has_weights()) models::read_weights(manifest);
    return {};
  } catch (const ModelError& error) {
    return error.what();
  }
}

void print_row(std::string_view name, std::string_view role, std::string_view state,
               std::string_view summary) {
  fmt::print("{:<19}{:<12}{:<11}{}\n", printable(name), role, state, printable(summary));
}

int list(const Manifests& manifests) {
  print_row("NAME", "ROLE", "WEIGHTS", "WHAT IT IS (LICENCE)");
  for (const models::Manifest& manifest : manifests) {
    std::string_view state = manifest.opt_in ? "opt-in" : "missing";
    if (!manifest.has_weights() || models::find_weights(manifest))
      state = manifest.has_weights() ? "installed" : "none";
    const std::string licence = manifest.licence.empty() ? "" : fmt::format(" ({})", manifest.licence);
    print_row(manifest.name, to_string(manifest.role), state, manifest.summary + licence);
  }
  return 0;
}

int verify(const Manifests& manifests, bool named) {
  int status = 0;
  for (const models::Manifest& manifest : manifests) {
    if (!manifest.has_weights()) continue;
    const std::optional<std::string> path = models::find_weights(manifest);
    const std::optional<std::string> fault = fault_of(manifest);
    const std::string_view sound = manifest.weights.sha256.empty() ? "unchecked" : "ok";
    const std::string_view state = !path ? "missing" : fault ? "damaged" : sound;
    print_row(manifest.name, to_string(manifest.role), state, path.value_or(manifest.weights.file));
    if (fault && (path || named)) {
      say(*fault);
      status = some_failed;
    }
  }
  return status;
}

/// The defaults of every step but embed work with the models that wheels hold, so only those must arrive
/// unasked.
bool is_essential(const models::Manifest& manifest) {
  return !manifest.other_weights.value_or(manifest.weights).sources.front().wheel.empty();
}

int fetch(Manifests manifests, bool named) {
  std::erase_if(manifests, [&](const models::Manifest& manifest) {
    return (manifest.opt_in && !named) || !fault_of(manifest);
  });
  if (manifests.empty()) say("nothing to fetch: the models are installed");
  models::fetch_weights(manifests, cache_folder());

  int status = 0;
  for (const models::Manifest& manifest : manifests) {
    const std::optional<std::string> fault = fault_of(manifest);
    if (fault && models::find_weights(manifest)) say(*fault);
    if (fault && (named || is_essential(manifest))) status = could_not_go_on;
  }
  return status;
}

int run_models(const Arguments& arguments) {
  const std::vector<std::string>& words = arguments.operands;
  const std::string action = words.empty() ? "list" : words.front();
  if (action != "list" && action != "fetch" && action != "verify") {
    throw UsageError(fmt::format("models: expected list, fetch or verify, not '{}'", action));
  }
  const bool named = words.size() > 1;
  Manifests manifests = named ? Manifests{} : models::built_in_manifests();
  for (std::size_t i = 1; i < words.size(); ++i) manifests.push_back(models::find_manifest(words[i]));
  if (action == "list") return list(manifests);
  return action == "verify" ? verify(manifests, named) : fetch(std::move(manifests), named);
}

}  // namespace

Command models_command() {
  return {
      .usage =
          {.name = "models",
           .summary = "List, download or check the networks",
           .description =
               "A MODEL is a built-in name or the path of a manifest. Without any, fetch gets all but the "
               "opt-in ones, and succeeds if every step but embed then has a model to work with.\n"
               "Weights are looked for in the folders of FACEMILL_MODELS, then in $XDG_CACHE_HOME/facemill, "
               "which is where fetch puts them. It obeys HF_ENDPOINT and proxy variables, and checks the "
               "file's sha256. No "
               "other command uses the network.",
           .examples = {{"Get the models", "facemill models fetch"},
                        {"See which are installed, and their licences", "facemill models list"},
                        {"Add an opt-in one", "facemill models fetch bisenet"}}},
      .operands = "list|fetch|verify [MODEL...]",
      .run = run_models,
  };
}

}  // namespace facemill::cli
