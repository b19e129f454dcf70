// Parts of the program that bring many libraries with them, and so are opened only once they are needed.
#pragma once

#include <string>

namespace facemill {

/// The `extern "C"` object `facemill_NAME` of the module facemill-NAME.so, which is looked for beside the
/// program and then where it is installed. It stays loaded. Throws FatalError.
const void* open_module(const std::string& name);

}  // namespace facemill
