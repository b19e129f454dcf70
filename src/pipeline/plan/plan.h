// What a run is to do.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codec/image/metadata.h"
#include "codec/video/clip.h"
#include "core/system/file_system.h"
#include "engine/devices/choice.h"
#include "pipeline/plan/destination.h"
#include "pipeline/step/frame_analyst.h"
#include "pipeline/step/step.h"

namespace facemill::pipeline {

/// A step in a chain.
struct Link {
  std::string name;
  StepPlan plan;
  std::optional<Destination> destination;
  image::Keep keep;
};

/// What happens to a photo in which no face is left.
enum class NoFace : std::uint8_t { skip, copy, fail };

struct Shard {
  int index = 0;
  int count = 1;
  /// Tars are dealt out in turn, unless the job was begun by a release that went by their hashes.
  bool tars_by_hash = false;
};

/// What a folder's walk takes.
struct Media {
  bool images = true;
  bool videos = false;

  bool operator==(const Media&) const = default;
};

struct InputSettings {
  std::vector<std::string> operands;  ///< None: stdin has lines.
  bool nul_ended = false;
  bool from_outputs = false;
  std::string root;
  Shard shard;
  bool all_pages = false;
  Media media;
  std::string skipped_folder;  ///< Walks pass over it, as they do over the steps' outputs.
};

/// Hashes of what a resumed run must have in common with the first.
struct Fingerprint {
  std::uint64_t inputs = 0;
  std::uint64_t steps = 0;
  std::uint64_t models = 0;
  std::uint64_t files = 0;  ///< The contents of `Settings::named_files`.

  bool operator==(const Fingerprint&) const = default;
};

/// Which frames of a clip are looked at: one in so many, or one in each span of so many seconds.
struct Every {
  int frames = 1;
  double seconds = 0;

  bool operator==(const Every&) const = default;
};

struct ClipSettings {
  Every every;
  int best = 0;  ///< How many of a track's faces are kept; 0 for all.
  video::Encoding encoding;
  Analysis analysis;
};

struct Settings {
  std::vector<Link> chain;
  NoFace no_face = NoFace::skip;
  std::optional<float>
      unique;  ///< The embedder's limit, if faces that repeat earlier ones are to be dropped.
  /// May finish a given record without its picture, and says whether it has. For any thread.
  std::function<bool(Record&)> finish_unread;
  InputSettings inputs;
  ClipSettings clips;
  std::vector<std::string> named_files;  ///< Those that options name: templates, backgrounds and manifests.
  devices::Choice device;
  std::size_t max_memory = 0;
  Index max_pixels = 0;
  std::string records;  ///< A path, "-" for stdout, or empty for nowhere.
  Existing existing = Existing::fail;
  bool resume = false;
  bool stats = false;

  Fingerprint fingerprint;

  bool uses_faces() const;
  bool sanitises() const;
  bool writes() const;
  bool writes_to(Destination::Kind kind) const;
};

}  // namespace facemill::pipeline
