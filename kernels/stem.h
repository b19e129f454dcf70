// A network's first layers, which can read 8-bit pictures as they lie.
#pragma once

#include "kernels/layers.h"
#include "ops/picture/warp.h"

namespace facemill::kernels {

/// An undilated 3x3 layer of stride 2 over three colours, a plain 1x1 layer and a 3x3 depthwise layer that
/// keeps the size; then, if `pool`, a 2x2 maximum of stride 2 after its ReLU. Each has at most a chunk of
/// outputs, and no residual.
struct Stem {
  DenseLayer first;
  DenseLayer second;
  DepthwiseLayer third;
  bool pool = false;
};

struct StemRun {
  ImageRun run;  ///< It has the first layer's padding.
  Size maps;     ///< The size of that layer's output.
  /// If set, the run has one image. It is what this warp would write, and `run.in` is not read.
  const ops::Warp* warp = nullptr;
};

/// Whether the kernel can take the place of `warp`, in a list that starts with `first`.
bool stem_can_read(const ops::Warp& warp, const ops::Warp& first);

void launch_stem(cuda::Staging& staging, std::span<const StemRun> runs, const Stem& stem);

}  // namespace facemill::kernels
