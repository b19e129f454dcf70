// The one interface that steps and networks are written against.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <typeindex>
#include <vector>

#include "core/bytes.h"
#include "core/pixels/image.h"
#include "core/system/driver.h"
#include "engine/runtime/mirror.h"
#include "engine/runtime/span.h"
#include "engine/runtime/stage.h"
#include "ops/job.h"

namespace facemill {

/// A queue of work on one device, for one thread at a time. Calls take effect in order, but may return
/// before they have; only `download` and `wait` block. A buffer may be dropped as soon as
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
    bool codes_jpegs = false;  ///< Whether engine/jpeg is faster here than the host's codec.
    DriverHandles driver;
  };
  virtual const Traits& traits() const = 0;
  DataType activations_for(const net::Graph& graph) const;

  /// Uninitialised memory from a pool: cheap enough to call for every picture.
  virtual Buffer allocate(std::size_t bytes) = 0;
  /// Zeros. It must not outlive the back end. The default suits one that works in host memory.
  virtual std::unique_ptr<Mirror> mirror(std::size_t floats);
  /// The most memory that was allocated at once.
  virtual std::size_t peak_bytes() const = 0;

  /// In these three, both sides must be of one size. The host's memory may be reused on return.
  template <class T>
  void upload(Span<T> to, std::type_identity_t<std::span<const T>> host) {
    require_same_size(to.size(), host.size());
    upload_bytes(to.bytes(), {reinterpret_cast<const std::uint8_t*>(host.data()), host.size_bytes()});
  }
  template <class T>
  void download(std::span<T> host, std::type_identity_t<Span<const T>> from) {
    require_same_size(host.size(), from.size());
    download_bytes({reinterpret_cast<std::uint8_t*>(host.data()), host.size_bytes()}, from.bytes());
  }
  template <class T>
  void copy(Span<T> to, std::type_identity_t<Span<const T>> from) {
    require_same_size(to.size(), from.size());
    copy_bytes(to.bytes(), from.bytes());
  }
  template <class T>
  void zero(Span<T> to) {
    zero_bytes(to.bytes());
  }
  virtual void wait() = 0;

  /// A back end that works in host memory shares the pixels in both directions, so a picture that has been
  /// downloaded must not be written again.
  virtual Picture upload(const Image& image) = 0;
  virtual std::vector<Image> download(std::span<const Picture> pictures) = 0;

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
    upload(Span<T>(buffer, values.size()), values);
    return buffer;
  }

  template <class T>
  std::vector<T> download(const T* from, std::size_t count) {
    std::vector<T> values(count);
    download(std::span(values), {from, count});
    return values;
  }

 private:
  /// Throws ShapeError.
  static void require_same_size(std::size_t to, std::size_t from);

  virtual void upload_bytes(Span<std::uint8_t> to, ByteView host) = 0;
  virtual void download_bytes(std::span<std::uint8_t> host, Span<const std::uint8_t> from) = 0;
  virtual void copy_bytes(Span<std::uint8_t> to, Span<const std::uint8_t> from) = 0;
  virtual void zero_bytes(Span<std::uint8_t> to) = 0;
  /// Their type is in one of the lists in ops/KIND/KIND_jobs.h.
  virtual void run_jobs(ops::JobSpan jobs) = 0;
};

}  // namespace facemill
