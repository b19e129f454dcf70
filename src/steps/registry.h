// The list of steps. Each is defined in the file of its name, and `landmarks` beside `detect`.
#pragma once

#include <vector>

#include "steps/step_type.h"

namespace facemill::steps {

StepType detect_step();
StepType landmarks_step();
StepType embed_step();
StepType resize_step();
StepType normalize_step();
StepType align_step();
StepType segment_step();
StepType crop_step();
StepType print_step();
StepType apply_step();
StepType redact_step();
StepType composite_step();
StepType draw_step();

/// As `embed`, but it leaves a face the embedding that it came with.
pipeline::StepPlan plan_missing_embeddings(const pipeline::FacePlan& faces);

/// In the order of --help.
inline std::vector<StepType> all_steps() {
  return {
      detect_step(),     //
      landmarks_step(),  //
      embed_step(),      //
      resize_step(),     //
      normalize_step(),  //
      align_step(),      //
      segment_step(),    //
      crop_step(),       //
      print_step(),      //
      redact_step(),     //
      apply_step(),      //
      composite_step(),  //
      draw_step(),       //
  };
}

}  // namespace facemill::steps
