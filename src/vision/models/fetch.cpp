#include "vision/models/fetch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <map>
#include <thread>

#include "core/error.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/system/messages.h"
#include "core/system/module.h"
#include "core/system/publish.h"
#include "core/text.h"
#include "vision/models/catalog.h"
#include "vision/models/curl_module.h"
#include "vision/models/wheel.h"
#include "vision/models/zip.h"

namespace facemill::models {

namespace {

constexpr std::size_t max_bytes = std::size_t{2} << 30U;
constexpr int max_tries = 3;

/// HF_ENDPOINT names a mirror of the hub, as it does for the hub's own clients.
std::string address_of(const Source& source) {
  constexpr std::string_view hub = "https://huggingface.co/";
  const char* mirror = std::getenv("HF_ENDPOINT");
  const bool mirrored = mirror != nullptr && *mirror != '\0' && source.url.starts_with(hub);
  return mirrored ? join(mirror, source.url.substr(hub.size())) : source.url;
}

/// The wheel or the host, without any password.
std::string origin_of(const Source& source) {
  if (!source.wheel.empty()) return source.wheel;
  const std::string address = address_of(source);
  const std::vector<std::string_view> parts = split(address, '/');
  return parts.size() > 2 ? std::string(split(parts[2], '@').back()) : address;
}

Bytes download(const std::string& address) {
  static const auto& curl = *static_cast<const CurlModule*>(open_module("curl"));
  for (int tries = 1;; ++tries) {
    Download result = curl.get(address, max_bytes);
    if (result.failure.empty()) return std::move(result.contents);
    if (!result.worth_retrying || tries == max_tries) throw ModelError(result.failure);
    std::this_thread::sleep_for(std::chrono::milliseconds(500) * tries);
  }
}

class Fetcher {
 public:
  void fetch(const Manifest& manifest, const std::string& folder) {
    const Manifest::Weights& weights = manifest.weights;
    if (weights.sha256.empty() || weights.sources.empty() ||
        safe_name(file_of(weights.file)) != weights.file) {
      return say(manifest.name +
                 ": to be fetched, weights need sources, a sha256 and a file name without folders");
    }
    if (manifest.opt_in)
      say(fmt::format("{}: licence: {}", manifest.name,
                      manifest.licence.empty() ? "not stated" : manifest.licence));

    const std::string path = join(folder, weights.file);
    std::vector<std::string> failures;
    for (const Source& source : weights.sources) {
      try {
        publish_file(path, checked_contents(source, weights.sha256), Replace::yes);
        return say(fmt::format("{}: fetched from {}", manifest.name, origin_of(source)));
      } catch (const ModelError& error) {
        failures.push_back(fmt::format("{}: {}", origin_of(source), error.what()));
      }
    }
    const Source& first = weights.sources.front();
    say(fmt::format("{}: not fetched ({})", manifest.name, fmt::join(failures, "; ")));
    say(fmt::format(
        "  to do it by hand, save {} as {}",
        first.url.empty() ? fmt::format("{} in the wheel {}", first.member, first.wheel) : first.url, path));
  }

 private:
  Bytes checked_contents(const Source& source, const std::vector<std::string>& hashes) {
    Bytes contents = source.wheel.empty() ? download(address_of(source))
                                          : read_zip_member(wheel(source.wheel), source.member, max_bytes);
    const std::string hash = sha256(contents);
    if (std::count(hashes.begin(), hashes.end(), hash) == 0)
      throw ModelError("the file has the wrong sha256, " + hash);
    return contents;
  }

  /// Each is asked for once, however many models it holds, and whether or not it comes.
  const Bytes& wheel(const std::string& requirement) {
    std::shared_future<Bytes>& known = wheels_[requirement];
    if (!known.valid()) known = std::async(std::launch::deferred, download_wheel, requirement);
    return known.get();
  }

  std::map<std::string, std::shared_future<Bytes>> wheels_;
};

}  // namespace

void fetch_weights(std::span<const Manifest> manifests, const std::string& folder) {
  Fetcher fetcher;
  for (const Manifest& manifest : manifests) fetcher.fetch(manifest, folder);
}

}  // namespace facemill::models
