// Python's wheels and MediaPipe's .task files are zips.
#pragma once

#include <functional>
#include <string>

#include "core/bytes.h"

namespace facemill::models {

// Both throw ModelError, whose message leaves the zip for the caller to name. A member that is larger than a
// model may be is refused before it is read.

Bytes read_zip_member(ByteView zip, const std::string& member);
/// Hands a member of the zip at `path` to `take`, a piece at a time.
void copy_zip_member(const std::string& path, const std::string& member,
                     const std::function<void(ByteView)>& take);

}  // namespace facemill::models
