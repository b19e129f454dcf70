// A clip's tracks over time, and the moments at which a reviewer should look.
#pragma once

#include <span>

#include "collection/review/edits.h"
#include "pipeline/records/record.h"

namespace facemill::review {

/// What a review keeps in memory of a face.
struct Sighting {
  std::size_t place = 0;  ///< In its record's list.
  std::optional<int> track;
  std::string person;
  std::optional<float> score;
  float side = 0;
  bool is_visible = false;
};

/// And of a photo or a frame.
struct Moment {
  double time = 0;
  ReviewState review = ReviewState::none;
  bool has_failed = false;
  std::vector<Sighting> faces;

  /// Null if the track is not in it.
  const Sighting* find(int track) const {
    const auto found = std::ranges::find(faces, track, &Sighting::track);
    return found == faces.end() ? nullptr : &*found;
  }
};

Moment moment_of(const Record& record);

/// Gives `times`, `approved`, `tracks` and `doubts`, as cli/review/api.js describes them. Frames go by their
/// places among `moments`.
Json timeline_of(std::span<const Moment> moments);

}  // namespace facemill::review
