// Samples through a map that does not turn, in two passes: down the source's columns, then along the row.
#pragma once

#include <vector>

#include "cpu/colour_row.h"

namespace facemill::cpu {

/// What each target position along one axis takes from the source, with the border applied.
struct AxisWeights {
  AxisWeights() = default;
  /// Position i lies at `scale * (start + i) + shift` on a source axis `side` long.
  AxisWeights(const ops::Sampler& sampler, float scale, float shift, int side, int start, int positions);

  int first = 0;  ///< The source pixels that are read: `count` from `first` on.
  int count = 0;
  int taps = 0;
  Index pitch = 0;  ///< The positions, padded to whole vectors of at least four.
  /// By tap, then by position. Pixels count from `first`; an unused tap names pixel `count`, with weight 0.
  std::vector<std::int32_t> pixels;
  std::vector<float> weights;
  std::vector<float> shares;  ///< By position: how much of the colour is the source's, and not the fill.
  /// If the axis only shifts by whole pixels, the position that takes pixel `first`; otherwise -1.
  int copied_to = -1;
};

/// One thread's view of a sampler and its two axes, which must outlive it.
struct SeparableSampler {
  SeparableSampler(const ops::Sampler& whole, const AxisWeights& across, const AxisWeights& down);

  /// `y` is a position of `rows`.
  void sample_row(int y, ColourRow& colours);

  struct Row {
    int y;
    float weight;
  };

  const ops::Sampler& sampler;
  const AxisWeights& columns;
  const AxisWeights& rows;
  int channels;                      ///< Of the lines below: grey, RGB, or premultiplied RGBA.
  std::vector<Row> source_rows;      ///< Those of the row in hand.
  std::vector<float> source_line;    ///< After the first pass.
  std::vector<float> filtered_line;  ///< After the second.
};

}  // namespace facemill::cpu
