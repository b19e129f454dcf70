// What a run is to do. The options are resolved into a plan once, and nothing below it reads an option or
// asks what is installed.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "codec/image/metadata.h"
#include "codec/video/clip.h"
#include "core/system/file_system.h"
#include "engine/devices/choice.h"
#include "pipeline/plan/destination.h"
#include "pipeline/plan/face_plan.h"
#include "pipeline/step/step.h"
#include "pipeline/step/subject.h"

namespace facemill::pipeline {

/// A step in a chain.
struct Link {
  std::string name;
  StepPlan step;
  std::optional<Destination> destination;
  image::Keep keep;
  /// What the face stage does before the step, for photos and pages, and for a clip's frames.
  std::optional<FaceWork> for_pictures, for_frames;
};

/// What happens to a photo in which no face is left.
enum class NoFace : std::uint8_t { skip, copy, fail };

struct Shard {
  int index = 0;
  int count = 1;
  /// Whether tars are dealt out in turn, which is even. Otherwise each goes by its name, as a photo does.
  bool takes_turns = true;
};

/// What a folder's walk takes.
struct Media {
  bool images = true;
  bool videos = false;
  bool shards = false;

  bool operator==(const Media&) const = default;
};

struct InputSettings {
  std::vector<std::string> operands;  ///< None: stdin has lines.
  bool nul_ended = false;
  bool from_outputs = false;
  bool originals = false;  ///< What is written of redacted records may show and name their hidden faces.
  std::string root;
  Shard shard;
  bool all_pages = false;
  Media media;
  std::string skipped_folder;  ///< Walks pass over it, as they do over the steps' outputs.
};

/// What a resumed run must have in common with the first.
struct Fingerprint {
  // These three are hashes.
  std::uint64_t inputs = 0;
  std::uint64_t steps = 0;
  std::uint64_t files = 0;  ///< The contents of `Plan::named_files`.
  std::set<std::string> models;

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
  int best = 0;           ///< How many of a track's faces are kept; 0 for all.
  double min_length = 0;  ///< In seconds: of a track, and of a piece of a face's clip.
  bool salvages = false;
  video::Encoding encoding;

  /// How many frames are looked at in a second.
  double rate_of(const video::Info& clip) const {
    return every.seconds > 0 ? std::min(clip.rate, 1 / every.seconds) : clip.rate / every.frames;
  }
};

/// The face stage of a clip, which serves all of the chain's needs before its first step.
struct TrackPlan {
  /// What holds for the records that come with a clip. There is none if no step needs faces found.
  std::optional<FaceNeeds> search;
  std::optional<FaceWork> fit;     ///< It is done for every frame.
  std::optional<FaceWork> sample;  ///< It is done for a few frames a second, and names whole tracks.
  /// Whether the clip must be read to its end before its first frame can go to the steps.
  bool needs_whole_tracks = false;
  bool steps_need_pixels = true;
};

/// Who codes JPEGs and decodes clips in a run on a GPU. For JPEGs it changes no result.
enum class CodecChoice : std::uint8_t { by_load, card, host };

struct Plan {
  std::vector<Link> chain;
  FacePlan faces;
  TrackPlan tracks;
  NoFace no_face = NoFace::skip;
  /// The embedder's limit, if faces that repeat earlier ones are to be dropped.
  std::optional<float> unique;
  /// May finish a given record without its picture, and says whether it has. For any thread.
  std::function<bool(Record&)> finish_unread;
  InputSettings inputs;
  ClipSettings clips;
  std::set<std::string> named_files;  ///< Those that options name: templates, backgrounds and manifests.
  devices::Choice device;
  CodecChoice codec = CodecChoice::by_load;
  std::size_t max_memory = 0;
  std::size_t max_clip_memory = 0;  ///< A clip that cannot do with this much is refused. 0 is no limit.
  Index max_pixels = 0;
  std::string records;  ///< A path, "-" for stdout, or empty for nowhere.
  Existing existing = Existing::fail;
  bool resume = false;
  bool stats = false;
  /// The options that were given, with what they act on.
  std::map<std::string, Subject> options;
  std::string release;  ///< The program's version.
  Fingerprint fingerprint;

  /// Makes one face stage of what the chain's steps need: `tracks`, and each link's work.
  void plan_face_stage();

  /// Whether some step has needs of faces; and whether one cannot do without a face.
  bool uses_faces() const;
  bool requires_faces() const;
  bool sanitises() const;
  /// Whether the steps start from the redacted picture of a record that has been redacted, and not from its
  /// photo.
  bool reads_redacted_copies() const;
  /// Whether the pictures of this record have been redacted by the time that this link writes them.
  bool is_redacted_at(std::size_t link, const Record& record) const;
  bool hides_identities_at(std::size_t link, const Record& record) const {
    return !inputs.originals && is_redacted_at(link, record);
  }
  /// Gives 2 or 4 if the chain will search this photo as it is read, at no more than that fraction of its
  /// size. Otherwise it gives 1. The steps that follow have no say, so a pipe finds what a chain does.
  int reduction_for(const Record& record, Size photo) const;
  bool only_searches() const { return !tracks.steps_need_pixels && !tracks.sample; }
  /// A rough guess at what the chain would take of one CPU core.
  double cpu_seconds_for(const Record& record, Size photo) const;
  bool writes() const;
  bool writes_to(Destination::Kind kind) const;
  bool writes_to_stdout() const;
  /// Whether some step writes this whole clip as a video.
  bool rewrites(const Record& clip) const;
};

}  // namespace facemill::pipeline
