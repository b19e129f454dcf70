// Streams and events. Both belong to the device that is current when they are made.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>

namespace facemill::cuda {

/// Names a stream without owning it.
class StreamRef {
 public:
  explicit StreamRef(cudaStream_t handle) : handle_(handle) {}

  cudaStream_t get() const { return handle_; }
  /// Blocks until everything queued has run.
  void wait() const;

 private:
  cudaStream_t handle_;
};

/// A stream that never synchronises with the default one.
class Stream {
 public:
  enum class Priority : bool { normal, high };

  explicit Stream(Priority priority = Priority::normal);

  operator StreamRef() const { return StreamRef(get()); }
  cudaStream_t get() const { return handle_.get(); }
  void wait() const { StreamRef(get()).wait(); }

 private:
  struct Destroy {
    void operator()(cudaStream_t stream) const { static_cast<void>(cudaStreamDestroy(stream)); }
  };
  std::unique_ptr<CUstream_st, Destroy> handle_;
};

/// A point in a stream. One that was never recorded counts as reached.
class Event {
 public:
  enum class Timing : bool { off, on };

  explicit Event(Timing timing = Timing::off);

  void record(StreamRef stream);
  bool reached() const;
  /// Sleeps until the point is reached.
  void wait() const;
  /// Holds back what is queued on `stream` from now on, without blocking the host.
  void hold(StreamRef stream) const;
  /// Waits for this event. Both need Timing::on.
  float milliseconds_since(const Event& start) const;

 private:
  struct Destroy {
    void operator()(cudaEvent_t event) const { static_cast<void>(cudaEventDestroy(event)); }
  };
  std::unique_ptr<CUevent_st, Destroy> handle_;
};

}  // namespace facemill::cuda
