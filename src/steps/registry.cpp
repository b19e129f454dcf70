#include "steps/registry.h"

namespace facemill::steps {

std::vector<batch::StepType> all_steps() {
  return {
      // One a line.
      detect_step(),
      landmarks_step(),
  };
}

}  // namespace facemill::steps
