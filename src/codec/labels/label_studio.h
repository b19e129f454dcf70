// What the writer and the reader of Label Studio's tasks agree on.
#pragma once

#include <string_view>

namespace facemill::labels {

/// The start of a picture's address where Label Studio serves it from a folder.
inline constexpr std::string_view local_files = "/data/local-files/?d=";
/// Marks predictions that `redact` would have accepted as records. Any others may lack faces.
inline constexpr std::string_view trusted_model_version = "facemill-trusted";

}  // namespace facemill::labels
