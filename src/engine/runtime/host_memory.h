#pragma once

#include <cstddef>
#include <memory>

#include "core/pixels/image.h"

namespace facemill {

/// Hands out host memory on 256-byte boundaries, and counts it. Buffers may be dropped on any thread, and
/// may outlive this object.
class HostMemory {
 public:
  enum class Reuse : std::uint8_t {
    never,  ///< Blocks have the exact size asked for, so that sanitizers see every overrun.
    pool,   ///< Dropped blocks are kept for later requests, which then cost no page faults.
  };

  explicit HostMemory(Reuse reuse);

  /// Throws OutOfDeviceMemory.
  Buffer allocate(std::size_t bytes);
  /// The most that was in use at once.
  std::size_t peak_bytes() const;

 private:
  class Blocks;
  std::shared_ptr<Blocks> blocks_;
};

}  // namespace facemill
