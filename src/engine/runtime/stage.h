// How the executor hands a graph's nodes to the code that computes them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/tensor.h"

namespace facemill {

namespace net {
struct Graph;
struct Shapes;
}  // namespace net

namespace ops {
struct Warp;
}

/// Samples of equal shapes that go through a network together.
struct SampleGroup {
  Index samples = 0;
  const net::Shapes* shapes = nullptr;
  /// By ValueId; valid for the running stage's inputs and outputs. Computed values are dense, one sample
  /// after another, have the back end's activation type and start on 256 bytes. Constants are f32.
  std::vector<Operand> operands;

  /// An empty operand for `net::no_value`.
  Operand operand(int value) const { return value < 0 ? Operand{} : operands[value]; }
};

class Kernel {
 public:
  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  /// No sample's result may depend on the others, to the last bit. Outputs never overlap inputs.
  virtual void run(std::span<const SampleGroup> groups) = 0;

  /// The first stage is offered the warps that would write its input, one for each sample. It returns false,
  /// having done nothing, unless it runs in place of both them and `run`.
  virtual bool run_on_pictures(std::span<const SampleGroup> /*groups*/,
                               const std::vector<ops::Warp>& /*warps*/) {
    return false;
  }
};

/// A run of neighbouring nodes computed in one go. Values that only the stage itself reads get no memory.
struct Stage {
  std::size_t nodes = 1;
  std::vector<int> inputs;  ///< The values, constants too, whose operands the kernel reads.
  std::vector<int> outputs;
  std::unique_ptr<Kernel> kernel;
};

}  // namespace facemill
