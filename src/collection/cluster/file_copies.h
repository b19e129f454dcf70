// A recording may be far larger than the memory, so these read files a piece at a time.
#pragma once

#include <string>

#include "core/system/blob.h"
#include "core/system/publish.h"

namespace facemill::cluster {

/// Whether the file at `path` has the same bytes. It is false if there is no such file.
bool holds_copy(const std::string& path, const Blob& original);
void publish_copy(const std::string& path, const Blob& original, Replace replace);

}  // namespace facemill::cluster
