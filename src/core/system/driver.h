#pragma once

namespace facemill {

/// A CUDA context and a stream in it, as the driver knows them: for a library that queues work of its own.
/// Both are null where there is no card.
struct DriverHandles {
  void* context = nullptr;
  void* stream = nullptr;
};

}  // namespace facemill
