#pragma once

#include <functional>

#include "pipeline/records/record.h"

namespace facemill::exchange {

/// Visits a record for each photo. `inputs` are photos, sidecars and folders of them. With a `root`, the
/// sidecars lie in a tree of their own, and their photos at the same places below it.
void import_xmp(const std::vector<std::string>& inputs, const std::string& root,
                const std::function<void(const Record&)>& visit);

}  // namespace facemill::exchange
