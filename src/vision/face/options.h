// What a user can say about which faces to find and which to keep.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace facemill::face {

enum class Effort : std::uint8_t {
  normal,    ///< Up to 2 MP, and a small padded copy for faces that fill the frame.
  thorough,  ///< Full size, all rotations, and a low threshold.
};

struct Search {
  Effort effort = Effort::normal;
  std::optional<float> min_score;  ///< Unset: the detector's own threshold for that effort.
  std::optional<float> min_face;   ///< The smallest face to look for, in pixels. It sets the resolution.
  bool rotations = false;

  bool thorough() const { return effort == Effort::thorough; }
};

enum class Selection : std::uint8_t { all, largest, one };

/// Each limit is off unless set.
struct Filters {
  Selection faces = Selection::all;
  bool faces_named = false;       ///< Whether that is the user's choice, and not some step's default.
  std::optional<float> min_size;  ///< The box's longer side, in pixels.
  std::optional<float> max_yaw;   ///< Degrees, either way.
  std::optional<float> max_pitch;
  std::optional<float> min_sharpness;
  std::optional<float> min_presence;
  std::optional<float> min_eyes_open;
  std::optional<float> min_quality;
  std::optional<float> max_upscale;  ///< Crop pixels per source pixel.
  std::optional<float> max_padded;   ///< The share of a crop that lies outside the photo.

  bool need_pose() const { return max_yaw || max_pitch || min_presence || min_eyes_open || min_quality; }
  bool need_quality() const { return need_pose() || min_sharpness; }
};

/// What is asked about who the faces are.
struct People {
  std::string embedder = "sface";
  std::string references;         ///< The folder of named photos, if any.
  std::vector<std::string> only;  ///< The people to keep; everyone if empty.
  bool unique = false;

  bool need_embeddings() const { return !references.empty() || unique; }
};

struct Options {
  /// A built-in model's name, or the path of a manifest. Empty for the default.
  std::vector<std::string> detectors;
  std::string landmarker;
  Search search;
  Filters filters;
  People people;
};

}  // namespace facemill::face
