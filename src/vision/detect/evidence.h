// Decides whether a thorough search keeps a face that its first detector doubts.
//
// The weights were chosen on every second one of the 60 photos that docs/anonymise.md describes, and checked
// on the others. tests/bench/fit_evidence.cpp checks and fits them again on any labelled folder.
#pragma once

namespace facemill::face {

/// What is known of a doubtful face. All scores are on the first detector's scale, and 0 for a miss.
struct Evidence {
  float first = 0;        ///< The first detector's score.
  float detectors = 0;    ///< The mean score of all detectors, weighted by `EvidenceWeights::first_share`.
  float close_up = 0;     ///< The last detector's score in an upright close-up.
  float mesh_belief = 0;  ///< The logit of the mesh's presence, or 0 if the mesh was not asked.
  bool turned = false;    ///< Whether the face is nearer to lying on its side or its head than to upright.
  float share = 0;        ///< The box's area over the picture's.
};

struct EvidenceWeights {
  /// These weigh the first detector's score and the others'. What is left of 1 goes to the close-up.
  float first = 0;
  float others = 0;
  /// A large false cover spoils a photo and a small one does not, so the score that a face needs grows with
  /// the side of its box. It reaches `needed_if_large` at `large_share` of the picture's area.
  float needed_if_small = 0;
  float needed_if_large = 0;
  float large_share = 0;
  /// Three of a search's four turns are wrong for most photos, so a turned detection is more often false.
  float turned_penalty = 0;
  /// The mesh doubts many true faces that are small or in profile. So its doubt counts for nothing, and only
  /// a logit above `firm_belief` earns `mesh_bonus`.
  float firm_belief = 0;
  float mesh_bonus = 0;

  /// The first detector's part in `Evidence::detectors`.
  float first_share() const { return first / (first + others); }
  float score(const Evidence& evidence) const;
  float needed(const Evidence& evidence) const;
};

/// The second detector takes the close-up. It errs differently from the first, so the close-up weighs most.
inline constexpr EvidenceWeights with_two_detectors{.first = 0.2F,
                                                    .others = 0.25F,
                                                    .needed_if_small = 0.15F,
                                                    .needed_if_large = 0.4F,
                                                    .large_share = 0.005F,
                                                    .turned_penalty = 0.25F};

/// A detector tends to repeat its own mistake in a close-up, so that weighs little, and the mesh is asked
/// too.
inline constexpr EvidenceWeights with_one_detector{.first = 0.7F,
                                                   .needed_if_small = 0.15F,
                                                   .needed_if_large = 0.45F,
                                                   .large_share = 0.02F,
                                                   .turned_penalty = 0.25F,
                                                   .firm_belief = 2,
                                                   .mesh_bonus = 0.2F};

}  // namespace facemill::face
