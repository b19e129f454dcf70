// What a resumed run must have in common with the first.
#pragma once

#include "cli/parse.h"
#include "pipeline/plan/plan.h"

namespace facemill::cli {

/// The regular files that these options name, such as templates, backgrounds and manifests.
std::set<std::string> files_named_in(const Arguments& arguments, const Options& options);

pipeline::Fingerprint fingerprint_of(const pipeline::Plan& plan, const std::vector<StepCall>& calls);

}  // namespace facemill::cli
