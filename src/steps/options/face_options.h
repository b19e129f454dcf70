// The options that choose and filter faces, which hold for a whole chain.
#pragma once

#include "steps/options/arguments.h"
#include "vision/face/options.h"

namespace facemill::steps {

Options face_options();
/// Throws UsageError.
face::Options read_face_options(const Arguments& arguments);

/// Throws UsageError, naming the option, unless the folder has photos of all these people.
void check_names(const OptionInfo& option, const std::vector<std::string>& names, const std::string& folder);

}  // namespace facemill::steps
