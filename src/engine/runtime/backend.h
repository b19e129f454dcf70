// The one interface that steps and networks are written against.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <typeindex>
#include <vector>

#include "core/bytes.h"
#include "core/pixels/image.h"
#include "core/pixels/jpeg.h"
#include "core/system/driver.h"
#include "engine/runtime/mirror.h"
#include "engine/runtime/stage.h"
#include "ops/job.h"

namespace facemill {

/// A queue of work on one device, for one thread at a time. Calls take effect in order, but may return
/// before they have; only `download`, `decode`, `encode` and `wait` block. A buffer may be dropped as soon as
/// its last use is queued, on any thread, and may outlive the back end. Anything may throw OutOfDeviceMemory,
/// after which the back end is still usable, or DeviceError.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  struct Traits {
    std::string name;                      ///< "cpu", "cuda:0"
    DataType activations = DataType::f32;  ///< What networks keep between nodes, unless they need f32.
    /// How many bytes of activations a network should work on at once; it always takes at least one sample.
    std::size_t activation_budget = 0;
    /// The fewest pixels from which a JPEG is worth giving to `decode`, and a picture to `encode`.
    Index decodes_from = never;
    Index encodes_from = never;
    DriverHandles driver;

    static constexpr Index never = std::numeric_limits<Index>::max();
  };
  virtual const Traits& traits() const = 0;
  DataType activations_for(const net::Graph& graph) const;

  /// Uninitialised memory from a pool: cheap enough to call for every picture.
  virtual Buffer allocate(std::size_t bytes) = 0;
  /// Zeros. It must not outlive the back end. The default suits one that works in host memory.
  virtual std::unique_ptr<Mirror> mirror(std::size_t floats);
  /// The most memory that was allocated at once.
  virtual std::size_t peak_bytes() const = 0;

  /// The host's memory may be reused on return.
  virtual void upload(void* to, const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, const void* from, std::size_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void zero(void* to, std::size_t bytes) = 0;
  virtual void wait() = 0;

  /// A back end that works in host memory shares the pixels in both directions, so a picture that has been
  /// downloaded must not be written again.
  virtual Picture upload(const Image& image) = 0;
  virtual std::vector<Image> download(std::span<const Picture> pictures) = 0;

  /// Decodes to u8 grey or RGB. A file that the device cannot or will not decode gives no picture, and costs
  /// the others nothing.
  virtual std::vector<std::optional<Picture>> decode(std::span<const EncodedJpeg> files) {
    return std::vector<std::optional<Picture>>(files.size());
  }

  /// Files without metadata, or empty ones where the device cannot encode.
  virtual std::vector<Bytes> encode(std::span<const JpegRequest> requests) {
    return std::vector<Bytes>(requests.size());
  }

  /// The back end's own code for `graph.nodes[first]` and perhaps the nodes right after it, if it has any.
  /// The kernel must not outlive the back end or the graph.
  virtual std::optional<Stage> fuse(const net::Graph& /*graph*/, std::size_t /*first*/) { return {}; }

  /// Runs jobs that do not depend on each other. On a GPU they share one launch, so gather a whole batch's.
  template <ops::Job Job>
  void run(const std::vector<Job>& jobs) {
    if (!jobs.empty()) run_jobs(ops::JobSpan(std::span(jobs)));
  }
  template <ops::Job Job>
  void run(const Job& job) {
    run_jobs(ops::JobSpan(std::span(&job, 1)));
  }

  /// The pixels are uninitialised.
  Picture allocate(Size size, PixelFormat format) {
    Picture picture{.pixels = {.size = size, .format = format}};
    picture.owner = allocate(picture.pixels.bytes());
    picture.pixels.data = picture.owner.get();
    return picture;
  }

  template <class T>
  Buffer upload(const std::vector<T>& values) {
    Buffer buffer = allocate(values.size() * sizeof(T));
    upload(buffer.get(), values.data(), values.size() * sizeof(T));
    return buffer;
  }

  template <class T>
  std::vector<T> download(const T* from, std::size_t count) {
    std::vector<T> values(count);
    download(values.data(), from, count * sizeof(T));
    return values;
  }

 private:
  /// Their type is in one of the lists in ops/KIND/KIND_jobs.h.
  virtual void run_jobs(ops::JobSpan jobs) = 0;
};

}  // namespace facemill
