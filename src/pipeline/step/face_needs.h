#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace facemill::pipeline {

/// What a step needs of faces. The face stage provides it before the step runs, so no step searches, fits or
/// filters by itself.
struct FaceNeeds {
  /// The least that must be known of each face. Each includes those before it.
  enum class Detail : std::uint8_t {
    given,  ///< The faces that the record has, if any. Nothing is searched for.
    box,
    five_points,  ///< Landmarks of a scheme that `face::five_points` reads; a detector's are too rough.
    contours,     ///< 68, 468 or 478 landmarks.
  };
  enum class Embeddings : std::uint8_t { none, missing, fresh };

  Detail detail = Detail::box;
  /// The step does its work without a face too, so a photo that has none keeps the status `ok`.
  bool is_optional = false;
  bool fresh_boxes = false;  ///< The record's own faces are replaced.
  bool thorough = false;     ///< A record from a normal search is rejected, unless somebody has approved it.
  int landmarks = 0;         ///< Exactly so many, fitted afresh.
  bool quality = false;      ///< A pose, a sharpness and a quality.
  Embeddings embeddings = Embeddings::none;
  bool redacts = false;  ///< The step hides faces, so what an earlier redaction left in the record is void.
  /// The people who may stay visible, if the step covers faces.
  std::optional<std::vector<std::string>> spared;
};

}  // namespace facemill::pipeline
