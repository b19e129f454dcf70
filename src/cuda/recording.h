#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "cuda/stream.h"

namespace facemill::cuda {

/// Work that was recorded as a CUDA graph. It plays on the same addresses, for a few microseconds of the
/// host's time.
class Recording {
 public:
  /// Records what `queue` puts on the stream, without running it. No other thread may use the stream
  /// meanwhile. Empty if the work cannot be recorded, or `queue` throws FatalError.
  static std::optional<Recording> of(StreamRef stream, const std::function<void()>& queue);

  void play(StreamRef stream) const;

 private:
  explicit Recording(cudaGraphExec_t graph) : graph_(graph) {}

  struct Destroy {
    void operator()(cudaGraphExec_t graph) const { static_cast<void>(cudaGraphExecDestroy(graph)); }
  };
  std::unique_ptr<CUgraphExec_st, Destroy> graph_;
};

}  // namespace facemill::cuda
