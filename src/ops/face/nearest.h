#pragma once

#include "ops/job.h"

namespace facemill::ops {

/// Keeps each query's highest scores, as tile after tile of candidates goes by. Of equal scores, the earlier
/// candidate's counts as higher. Every array has a column for each query.
struct KeepBest {
  const std::uint16_t* scores = nullptr;  ///< f16, a row for each candidate of the tile.
  int queries = 0;
  int candidates = 0;
  int first = 0;           ///< The number of the tile's first candidate. At 0, the lists start empty.
  int kept = 0;            ///< The rows of these two, the best first:
  float* best = nullptr;   ///< the scores,
  int* numbers = nullptr;  ///< and their candidates, or -1.

  FM_HOST_DEVICE Extent extent() const { return {queries}; }
  FM_HOST_DEVICE void operator()(Index query, Index /*y*/) const {
    for (int place = 0; first == 0 && place < kept; ++place) {
      best[at(place, query)] = -INFINITY;
      numbers[at(place, query)] = -1;
    }
    float bar = best[at(kept - 1, query)];
    // Nearly all fall short, so the time goes to reading them, and many reads must be under way at once.
    constexpr int together = 16;
    int next = 0;
    for (; next + together <= candidates; next += together) {
      float highest = bar;
      for (int i = 0; i < together; ++i) highest = std::fmax(highest, score(next + i, query));
      for (int i = 0; highest > bar && i < together; ++i) bar = offer(next + i, query, bar);
    }
    for (; next < candidates; ++next) bar = offer(next, query, bar);
  }

  FM_HOST_DEVICE Index at(int row, Index query) const { return Index{row} * queries + query; }
  FM_HOST_DEVICE float score(int candidate, Index query) const {
    return half_to_float(scores[at(candidate, query)]);
  }

  /// Returns the lowest score that is kept.
  FM_HOST_DEVICE float offer(int candidate, Index query, float bar) const {
    const float offered = score(candidate, query);
    if (offered <= bar) return bar;
    int place = kept - 1;
    for (; place > 0 && best[at(place - 1, query)] < offered; --place) {
      best[at(place, query)] = best[at(place - 1, query)];
      numbers[at(place, query)] = numbers[at(place - 1, query)];
    }
    best[at(place, query)] = offered;
    numbers[at(place, query)] = first + candidate;
    return best[at(kept - 1, query)];
  }
};

}  // namespace facemill::ops
