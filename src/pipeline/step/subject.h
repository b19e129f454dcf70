#pragma once

#include <cstdint>

namespace facemill::pipeline {

/// What an option acts on. An option whose subject a run never meets is refused or gets a notice, so that
/// none is ignored in silence.
enum class Subject : std::uint8_t {
  any,
  // The plan knows whether there are these. Their options are filters, and are refused.
  faces,
  crops,
  // Only the run finds out about these.
  search,
  landmarks,
  embeddings,
  clip,
  video,
  lossy_picture,
  redacted_record,
  spared_face,
};

}  // namespace facemill::pipeline
