#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pipeline/plan/destination.h"

namespace facemill::pipeline {

/// What is on the disk of a tar or a stack, or of one part of a tar.
struct GrownPart {
  std::string path;
  bool is_open = false;    ///< It still has its temporary name.
  std::uint64_t size = 0;  ///< Unpacked, and without the trailer if another part may follow.
};

/// In order, up to the first that is not whole. There is always one.
std::vector<GrownPart> parts_on_disk(const Destination& destination);

}  // namespace facemill::pipeline
