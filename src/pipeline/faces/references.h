// The folder of named photos that --people gives.
#pragma once

#include "pipeline/step/step.h"
#include "steps/options/option.h"
#include "vision/face/options.h"
#include "vision/people/gallery.h"

namespace facemill::steps {

/// Throws UsageError, naming the option, unless the folder has photos of all these people.
void check_names(const OptionInfo& option, const std::vector<std::string>& names, const std::string& folder);

/// Changes if a photo or a name does.
std::string fingerprint_of_references(const std::string& folder);

/// Embeds the photos once in a process, for any thread. Throws UsageError for one that does not show one
/// face.
const people::Gallery& load_gallery(pipeline::Workbench& workbench, const face::Options& options);

}  // namespace facemill::steps
