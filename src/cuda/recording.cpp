#include "cuda/recording.h"

#include "core/error.h"
#include "cuda/check.h"

namespace facemill::cuda {

std::optional<Recording> Recording::of(StreamRef stream, const std::function<void()>& queue) {
  check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeRelaxed), "record work");
  bool queued = true;
  try {
    queue();
  } catch (const FatalError&) {
    queued = false;
  }
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t playable = nullptr;
  const bool recorded = cudaStreamEndCapture(stream.get(), &graph) == cudaSuccess && queued &&
                        cudaGraphInstantiateWithFlags(&playable, graph, 0) == cudaSuccess;
  if (graph != nullptr) static_cast<void>(cudaGraphDestroy(graph));
  if (recorded) return Recording(playable);
  static_cast<void>(cudaGetLastError());  // So that the next launch does not report it.
  return {};
}

void Recording::play(StreamRef stream) const {
  check(cudaGraphLaunch(graph_.get(), stream.get()), "queue recorded work");
}

}  // namespace facemill::cuda
