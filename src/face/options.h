// What a user can say about which faces to find and which to keep.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace facemill::face {

enum class Effort : std::uint8_t {
  normal,    ///< Up to 2 MP, and a small padded pass for faces that fill the frame.
  thorough,  ///< Full size, all rotations, and a low threshold.
};

struct Search {
  std::optional<Effort> effort;    ///< Unset: normal, unless a step has another default.
  std::optional<float> min_score;  ///< Unset: the detector's own threshold for that effort.
  std::optional<float> min_face;   ///< The smallest face to look for, in pixels. It sets the resolution.
  bool rotations = false;

  bool thorough() const { return effort == Effort::thorough; }
};

enum class Selection : std::uint8_t { all, largest, one };

/// Each limit is off unless set.
struct Filters {
  std::optional<Selection> faces;  ///< Unset: all, unless a step has another default.
  std::optional<float> min_size;   ///< The box's longer side, in pixels.
  std::optional<float> max_yaw;    ///< Degrees, either way.
  std::optional<float> max_pitch;
  std::optional<float> min_sharpness;
  std::optional<float> max_upscale;  ///< Crop pixels per source pixel.
  std::optional<float> max_padded;   ///< The share of a crop that lies outside the photo.
};

/// What happens to a photo in which no face is left.
enum class NoFace : std::uint8_t { skip, copy, fail };

struct Options {
  /// A built-in model's name, or the path of a manifest. Empty for the default.
  std::string detector;
  std::string landmarker;
  Search search;
  Filters filters;
  NoFace no_face = NoFace::skip;
};

}  // namespace facemill::face
