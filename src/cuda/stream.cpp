#include "cuda/stream.h"

#include "cuda/check.h"

namespace facemill::cuda {

void StreamRef::wait() const { check(cudaStreamSynchronize(handle_), "finish the GPU's work"); }

Stream::Stream(Priority priority) {
  int lowest = 0;
  int highest = 0;
  check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "read the range of stream priorities");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking,
                                     priority == Priority::high ? highest : lowest),
        "create a stream");
  handle_.reset(stream);
}

Event::Event(Timing timing) {
  cudaEvent_t event = nullptr;
  const unsigned flags = cudaEventBlockingSync | (timing == Timing::on ? 0 : cudaEventDisableTiming);
  check(cudaEventCreateWithFlags(&event, flags), "create an event");
  handle_.reset(event);
}

void Event::record(StreamRef stream) {
  check(cudaEventRecord(handle_.get(), stream.get()), "record an event");
}

bool Event::reached() const {
  const cudaError_t status = cudaEventQuery(handle_.get());
  if (status != cudaErrorNotReady) check(status, "query an event");
  return status == cudaSuccess;
}

void Event::wait() const { check(cudaEventSynchronize(handle_.get()), "finish the GPU's work"); }

void Event::hold(StreamRef stream) const {
  check(cudaStreamWaitEvent(stream.get(), handle_.get(), 0), "order two streams");
}

float Event::milliseconds_since(const Event& start) const {
  wait();
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.handle_.get(), handle_.get()), "time two events");
  return milliseconds;
}

}  // namespace facemill::cuda
