// What the rest of the program says to, and hears from, the CUDA back end. Needs no CUDA to compile.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/data_type.h"

namespace facemill::cuda {

struct Options {
  int device = 0;
  DataType precision = DataType::f16;
  bool autotune = true;     ///< Time cuDNN's algorithms once, and keep the choice on disk.
  bool allow_tf32 = false;  ///< Lets fp32 convolutions use tensor cores, at 10 bits of mantissa.
  bool records = false;     ///< Replay cuDNN's calls. Pays if they repeat; only one thread may hold buffers.
  std::size_t max_memory =
      0;  ///< In bytes, for the buffers of all the card's back ends that have it; 0 is no limit.
  /// What it should try to keep to, as its share of the card. 0 if it has the card to itself.
  std::size_t planned_memory = 0;
};

struct Gpu {
  int index = 0;
  std::string name;
  int major = 0;  ///< Compute capability.
  int minor = 0;
  std::size_t memory = 0;
};

/// What came of trying to work on a card.
struct Trial {
  enum class Outcome : std::uint8_t { works, cannot_open, no_pools, no_code };

  Outcome outcome = Outcome::works;
  std::string cause;  ///< In the runtime's words.
  std::size_t free_memory = 0;
};

struct Inventory {
  std::vector<Gpu> gpus;
  std::string why_none;
  bool (*has_cudnn)() = nullptr;  ///< It loads the library, which takes a while.
};

}  // namespace facemill::cuda
