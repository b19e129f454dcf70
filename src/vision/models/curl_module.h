// What facemill-curl.so offers. Only `models fetch` loads it, and with it any code for the network.
#pragma once

#include <functional>
#include <string>

#include "core/bytes.h"

namespace facemill::models {

struct Download {
  std::string failure;  ///< Empty if it worked.
  bool worth_retrying = false;
};

struct CurlModule {
  /// Hands the file to `take` as it arrives, over http or https, through any proxy that the environment
  /// names. A file that is announced as larger than `max_bytes` is not begun. It throws what `take` throws.
  Download (*get)(const std::string& url, std::size_t max_bytes, const std::function<void(ByteView)>& take);
};

}  // namespace facemill::models
