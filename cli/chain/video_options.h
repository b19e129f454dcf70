// What is done with clips. It holds for a whole chain.
#pragma once

#include "pipeline/plan/plan.h"
#include "steps/options/arguments.h"
#include "steps/options/option.h"

namespace facemill::cli {

inline const auto best_option = option::integer(
    {"--best", "N", "Keep the N best faces of each track; with cluster -o, each person's N best photos"}, 1,
    10'000);

Options video_options();
/// Those that change what is made of a sound clip. A resumed run may differ in the others.
Options video_result_options();

/// Requires the rest of `plan`. Throws UsageError.
pipeline::ClipSettings read_clip_settings(const Arguments& arguments, const pipeline::Plan& plan);

}  // namespace facemill::cli
